"""A small uftrace.data directory, written by hand, with what only newer releases of uftrace record."""

import struct

ENTRY, EXIT, LOST, EVENT = range(4)
START = 100 * 10**9
BASE, PLUGIN = 0x550000000000, 0x7f0000000000
MAIN, ORDER, TAX, FORK = (BASE + offset + 4 for offset in (0x1100, 0x1200, 0x1300, 0x1000))


def padded(data, unit):
    return data + b"\xaa" * (-len(data) % unit)


def record(time, kind, depth, address, *values):
    word = kind | bool(values) << 2 | 5 << 3 | depth % 1024 << 6 | address << 16
    return struct.pack("<QQ", START + time, word) + padded(b"".join(padded(v, 4) for v in values), 8)


def sized(data):
    return struct.pack("<H", len(data)) + data


def switch(time, tid, misc):
    return struct.pack("<IHHIIQ", 14, misc << 13, 24, 70, tid, START + time)


def info(*lines, version=4, word_class=2):
    return (b"Ftrace!\0" + struct.pack("<IHBBQQH6x", version, 40, 1, word_class, 0x13fb, 0, 1024) +
            "".join(line + "\n" for line in lines).encode())


def sample():
    """By name, in the order of the fuzzer's list."""
    return {
        "info": info("exename:/srv/shop", "exit_status:11", "argspec:lines=4", "argspec:ord.r;tax@fparg1,arg1/p",
                     "retspec:order@retval/o", "argauto:fork@arg1", "enumauto:enum flag {A = 1,B = 2,};",
                     "elapsed_time:0.001000000 sec", "pattern_type:regex", "uftrace_version:v0.19"),
        "task.txt": b'SESS timestamp=100.000000000 pid=70 sid=a1 exename="/srv/shop"\n'
                    b"TASK timestamp=100.000000001 tid=70 pid=70\n"
                    b'DLOP timestamp=100.000005000 tid=70 sid=a1 base=7f0000000000 libname="/srv/my plug.so"\n'
                    b"FORK timestamp=100.000007000 pid=71 ppid=70\n",
        "sid-a1.map": b"550000000000-550000005000 r-xp 00000000 00:00 0     /srv/shop build-id:abcd\n",
        "shop.sym": b"# path name: /srv/shop\n# build-id: abcd\n0000000000001000 00000010 P fork\n"
                    b"0000000000001100 00000020 T main\n0000000000001200 00000030 T order\n"
                    b"0000000000001300 00000040 t tax\n0000000000004000 00000004 D stock\n",
        "shop.dbg": b"E: enum size {SMALL,LARGE=4}\nF: 1200 order\nL: 9 shop.c\n"
                    b"A: @arg1/s,arg2/e:size%RSI,arg3/t4:box%RDX\n",
        "plug-1234.sym": b"# path name: /srv/my plug.so\n0000000000000100 T plug\n0000000000000110 ? __func_end\n",
        "70.dat": b"".join([
            record(1000, ENTRY, 0, MAIN),
            record(2000, EVENT, 0, 100013, sized(struct.pack("<Q", MAIN))),
            record(2000, ENTRY, 1, ORDER, sized(b"tea"), struct.pack("<Q", 4), b"1234"),
            record(2100, EVENT, 0, 100012, sized(struct.pack("<QI", BASE + 0x4000, 31))),
            record(2200, EVENT, 0, 100004, sized(struct.pack("<QQ", 0, 12))),
            record(2300, EVENT, 0, 1000000),
            record(4000, EXIT, 1, ORDER, struct.pack("<Q", 15)),
            record(4100, ENTRY, 1, TAX, struct.pack("<d", 2.5), struct.pack("<Q", BASE + 0x4000)),
            record(4200, EXIT, 1, TAX),
            record(4300, LOST, 0, 12),
            record(6000, ENTRY, 1, PLUGIN + 0x104), record(6100, EXIT, 1, PLUGIN + 0x104),
            record(6200, ENTRY, 1, 0x1234), record(6300, EXIT, 1, 0x1234),
            record(6500, ENTRY, 1, FORK), record(6900, EXIT, 1, FORK),
            record(9000, EXIT, 0, MAIN)]),
        "71.dat": b"".join([record(7100, EXIT, 1, FORK), record(7200, ENTRY, 1, TAX), record(7300, EXIT, 1, TAX),
                            record(8100, EXIT, 0, MAIN)]),
        "perf-cpu0.dat": switch(2500, 70, 3) + switch(2600, 99, 1) + switch(3500, 70, 0),
        "events.txt": b"EVENT: 1000000 shop:sold\n",
        "default.opts": b"-t 1us\n",
        "extern.dat": b"100.0000064 by hand\n",
    }


def write_directory(folder, files):
    folder.mkdir()
    for name, data in files.items():
        (folder / name).write_bytes(data)
    return folder
