# Splits, matches, counts and formats text. `lines` says how much.
function sentence(seed,    text, i) {
    for (i = 0; i < 8; i++)
        text = text sprintf("%c%x ", 97 + (seed + i) % 26, (seed * 7919 + i) % 4099)
    return text
}

BEGIN {
    for (line = 0; line < lines; line++) {
        text = sentence(line)
        changes += gsub(/[a-f]+[0-9]/, "<&>", text)
        for (i = split(text, words, " "); i > 0; i--)
            seen[toupper(words[i])]++
    }
    for (word in seen)
        distinct++
    print changes, distinct
}
