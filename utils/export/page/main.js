const data = JSON.parse(document.getElementById('data').textContent);
document.getElementById('names').textContent = data.frames.map((frame) => frame[1]).join('\n');
