"""How readers weave the frames of stack samples into the recorded calls. The traces are made up, so all is exact."""

import json
import os
import random
import re

import pytest

from blocks import IN_NO_MODULE, LATE_FRAMES, STACKS, Block, encode, sample_block
from made_up import LIBRARY_CALL, START, TID, Function, Run, columns, report

MS, US = 1_000_000, 1000
PERIOD = 997 * US
SAMPLED, UNRECORDED = 1 << 14, None


def script(name, source="/app/main.js", line=1):
    return Function(name, source, line, flags=SAMPLED)


A, B, C = script("a"), script("b"), script("c")


class StackRun(Run):
    """A sample is taken just before the present time. A number among its frames is a late one."""

    def __init__(self, **keywords):
        super().__init__(**keywords)
        self.samples = []

    def sample(self, *frames, is_in_jit_code=None):
        if is_in_jit_code is None:
            is_in_jit_code = bool(frames) and not isinstance(frames[-1], str)
        self.samples.append((self.time - 1, is_in_jit_code, list(map(self.stored, frames))))

    def stored(self, frame):
        return 0 if frame is UNRECORDED else 2 * frame + 1 if isinstance(frame, int) else 2 * self.id_of(frame)

    def spend(self, count, *frames, **keywords):
        for _ in range(count):
            self.work(PERIOD)
            self.sample(*frames, **keywords)

    def block(self, samples, sequence):
        times = [time for time, _, _ in samples]
        body = b"".join(encode(2 * (time - before) + is_in_jit_code, 0, len(frames), *frames)
                        for before, (time, is_in_jit_code, frames) in zip(times[:1] + times, samples))
        return Block(STACKS, body, task=1, sequence=sequence, pid=TID, tid=TID, first_time=times[0], last_time=times[-1])

    def stack_blocks(self):
        return [self.block(self.samples[at:at + 5], at // 5) for at in range(0, len(self.samples), 5)]

    def store(self, tr, blocks=None):
        self.save(tr.cwd / "tr.data", more_blocks=self.stack_blocks() if blocks is None else blocks)


def periods(tr, *options):
    """Total and self time, in samples."""
    return {name: (round(total / PERIOD, 2), round(self / PERIOD, 2))
            for name, (total, self) in columns(tr, "total,self", *options).items()}


@pytest.fixture
def nested():
    run = StackRun()
    with run.inside("main"):
        run.spend(2, "main")
        with run.inside("invoke"):
            run.spend(3, "main", "invoke", A)
            run.spend(4, "main", "invoke", A, B)
            with run.inside("native"):
                run.spend(5, "main", "invoke", A, B, "native")
                with run.inside("invoke"):
                    run.spend(6, "main", "invoke", A, B, "native", "invoke", C)
        run.spend(1, "main")
    return run


NESTED = {"main": (21, 3), "invoke": (18, 0), "a": (18, 3), "b": (15, 4), "native": (11, 5), "c": (6, 6)}


def test_frames_lie_between_the_native_calls(tr, nested):
    nested.store(tr)
    assert tr.shape() == "main(invoke(a(b(native(invoke(c))))))"
    assert periods(tr) == NESTED


def test_frames_have_no_count(tr, nested):
    nested.store(tr)
    rows = report(tr, "-f", "call,total-avg,total")
    assert (rows["a"]["call"], rows["a"]["total-avg"], rows["a"]["timing"]) == (None, None, "estimated")
    assert rows["invoke"]["call"] == 2
    assert "           -  a (estimated)\n" in tr("report").stdout
    assert "(-) a\n" in tr("graph").stdout
    assert "JIT code is known from samples" in tr("report").stderr
    for question in ["--histogram", "a"], ["--slowest", "3", "a"]:
        assert "has no single calls" in tr("report", *question, status=1).stderr


def test_filters_and_ranges_apply_to_frames(tr, nested):
    nested.store(tr)
    assert tr.shape("-F", "b", "-D", "2") == "b(native)"
    assert tr.shape("-N", "b") == "main(invoke(a))"
    assert tr.shape("-t", "12ms") == "main(invoke(a(b)))"
    assert tr.shape("-C", "b") == "main(invoke(a(b)))"
    assert tr.shape("--trace=off", "-T", "c@trace_on") == "c"
    start, end = ((START + count * PERIOD) / 1e9 for count in (7, 16))
    assert {name: self for name, (_, self) in periods(tr, "-r", f"{start:.9f}~{end:.9f}").items() if self} == {
        "b": 2, "native": 5, "c": 2}


def test_exports_have_the_frames(tr, nested):
    nested.store(tr)
    assert "main;invoke;a;b;native;invoke;c " in tr("dump", "--flame-graph").stdout
    assert "/app/main.js" in tr("dump", "--format=callgrind").stdout
    events = json.loads(tr("dump", "--chrome").stdout)["traceEvents"]
    assert {"a", "b", "c"} <= {event.get("name") for event in events}


def test_a_host_keeps_the_time_before_and_after_its_frames(tr):
    run = StackRun()
    with run.inside("main"):
        run.spend(5, "main")
        run.spend(3, "main", A)
        run.spend(7, "main")
    run.store(tr)
    assert periods(tr) == {"main": (15, 12), "a": (3, 3)}


def test_frames_outside_all_calls(tr):
    run = StackRun()
    run.call("early", PERIOD)
    run.spend(2)
    run.spend(3, A, B)
    run.spend(1, A)
    run.store(tr)
    assert periods(tr) == {"early": (1, 1), "a": (4, 1), "b": (3, 3)}


def test_a_library_call_that_no_frame_shows_can_be_the_host(tr):
    run = StackRun()
    with run.inside("main"), run.inside(Function("lua_pcall", flags=LIBRARY_CALL)):
        run.spend(2, "main", A)
        with run.inside("callback"):
            run.spend(2, "main", A, "callback")
    run.store(tr)
    assert tr.shape() == "main(lua_pcall(a(callback)))"


def test_frames_whose_host_was_filtered_out_are_left_out(tr):
    run = StackRun()
    with run.inside("main"):
        run.spend(4, "main", "invoke", A)
    run.store(tr)
    assert tr.shape() == "main"


def test_a_sleep_goes_to_what_the_samples_around_it_agree_on(tr):
    run = StackRun()
    with run.inside("invoke"):
        run.spend(2, "invoke", A, B)
        with run.inside("sleep"):
            run.off_cpu(300 * MS)
        run.spend(2, "invoke", A, C)
        run.off_cpu(100 * MS, preempted=True)
        run.spend(1, "invoke", A, C)
    run.store(tr)
    assert {"invoke/a/sleep/linux:schedule", "invoke/a/c/linux:schedule (pre-empted)"} <= set(tr.paths())
    assert periods(tr)["b"] == (2, 2)


def test_a_thread_without_calls_has_its_frames_only_while_it_runs(tr):
    run = StackRun()
    run.spend(3, UNRECORDED, A)
    run.work(500 * MS)
    run.spend(2, UNRECORDED, A, B)
    run.store(tr)
    assert periods(tr) == {"a": (5, 3), "b": (2, 2)}
    assert periods(tr, "-r", "100ms~") == {"a": (2, 0), "b": (2, 2)}


def test_an_event_loop_without_hooks_does_not_sleep_in_its_callbacks(tr):
    run = StackRun()
    with run.inside("main"):
        for sleep in 2 * MS, 50 * MS, 2 * MS:
            run.spend(2, "main", UNRECORDED, A)
            with run.inside("epoll_wait"):
                run.off_cpu(sleep)
    run.store(tr)
    assert periods(tr)["a"] == (6, 6)


def sample_at_random(run, seed):
    """Returns a function that works, and takes a sample at about every period."""
    chance = random.Random(seed)

    def work(time, *frames):
        run.work(time)
        if chance.random() < time / PERIOD:
            run.sample(*frames)
    return work


def test_short_callbacks_add_up(tr):
    run = StackRun(ops_per_chunk=500)
    work = sample_at_random(run, 1)
    with run.inside("loop"):
        for turn in range(6000):
            with run.inside("invoke"):
                work(*((300 * US, "loop", "invoke", A) if turn % 2 else (100 * US, "loop", "invoke", B)))
            if turn % 20 == 0:
                with run.inside("invoke"):
                    run.spend(3, "loop", "invoke", C)
    run.store(tr)
    selves = {name: self / MS for name, (self,) in columns(tr, "self").items()}
    assert selves == pytest.approx({"loop": 0, "invoke": 0, "a": 900, "b": 300, "c": 897}, abs=60)


def test_a_function_that_computes_is_not_charged_for_its_neighbours_calls(tr):
    run = StackRun(ops_per_chunk=500)
    work = sample_at_random(run, 2)
    with run.inside("invoke"):
        for _ in range(4000):
            work(100 * US, "invoke", A)
            with run.inside("write"):
                work(100 * US, "invoke", B, "write")
    run.store(tr)
    times = columns(tr, "total,self")
    assert times["a"] == pytest.approx((400 * MS, 400 * MS), rel=0.03)
    assert times["b"] == pytest.approx((400 * MS, 0), abs=12 * MS)


def test_native_code_without_hooks_counts_for_the_frame_that_called_it(tr):
    run = StackRun()
    with run.inside("invoke"):
        for _ in range(5):
            run.spend(1, "invoke", A)
            run.spend(2, "invoke", B, UNRECORDED, is_in_jit_code=False)
    run.store(tr)
    assert periods(tr) == {"invoke": (15, 0), "a": (5, 5), "b": (10, 10)}


def test_the_time_in_hooks_and_pauses_goes_to_no_frame(tr):
    run = StackRun()
    with run.inside("invoke"):
        run.spend(2, "invoke", A)
        run.work(10)
        run.wait_for_recorder(50 * MS)
        run.call("native", 10)
        run.spend(2, "invoke", A)
    run.store(tr)
    assert periods(tr)["a"] == (4, 4)


def test_a_host_on_a_fiber_is_not_given_its_frames_time(tr):
    run = StackRun()
    with run.inside("main"):
        run.switch_to(1)
        run.enter("invoke")
        run.spend(3, "invoke", A)
        run.switch_to(0)
        run.spend(2, "main")
        run.switch_to(1)
        run.spend(4, "invoke", B)
        run.leave()
        run.switch_to(0)
    run.store(tr)
    assert periods(tr) == {"main": (2, 2), "invoke": (7, 0), "a": (3, 3), "b": (4, 4)}


def test_late_frames_get_their_names_from_the_meta_file(tr):
    run = StackRun()
    with run.inside("main"):
        run.spend(2, "main", 0, 1, 2)
    run.notes.append(Block(LATE_FRAMES, encode(0, run.id_of(A), 2, run.id_of(B))))
    run.store(tr)
    assert tr.shape() == "main(a(b))"


def test_functions_that_share_a_name_or_have_none_get_their_place(tr):
    run = StackRun()
    with run.inside("main"):
        run.spend(2, "main", script("", line=0), script("main", line=3), script("", line=7),
                  script("get", "node:http", 9), script("get", "/app/node_modules/a/node_modules/b/index.js", 4), A)
    run.store(tr)
    assert set(report(tr)) == {"main", "top level (main.js)", "main (main.js:3)", "anonymous (main.js:7)",
                               "get (node:http:9)", "get (b/index.js:4)", "a"}


@pytest.mark.parametrize("body", [b"\xff", encode(0, 1, 0), encode(0, 0, 5000), encode(1 << 60, 0, 0)])
def test_a_malformed_block_is_told_of(tr, nested, body):
    blocks = nested.stack_blocks()
    blocks[0].body = body
    nested.store(tr, blocks)
    assert f"thread {TID} lost its JIT frames" in tr("report").stderr
    assert periods(tr)["main"][0] == 21 and periods(tr)["c"] == (6, 6)


@pytest.mark.parametrize("module, name", [(1, "libplug.so"), (9, "[no module]")])
def test_samples_in_no_module_go_to_the_module_of_the_running_frame(tr, module, name):
    run = StackRun()
    with run.inside("main"):
        run.spend(200, "main", Function("a", module=module, flags=SAMPLED))
    run.store(tr, [*run.stack_blocks(), sample_block({(1, TID, MS): [(time, IN_NO_MODULE) for time, *_ in run.samples]})])
    assert columns(tr, "self", "--by", "module")[name][0] == pytest.approx(200 * MS, rel=0.02)


def test_a_block_that_comes_twice_is_read_once(tr, nested):
    nested.store(tr, 2 * nested.stack_blocks())
    assert periods(tr) == NESTED and "lost" not in tr("report").stderr


def random_run(chance):
    """Its samples need not agree with its calls."""
    run, names = StackRun(ops_per_chunk=chance.choice([7, 500])), ["main", "invoke", "native"]
    for _ in range(400):
        calls, action = run.stacks[run.stack], chance.randrange(12)
        run.work(chance.choice([1, 50 * US, PERIOD, 5 * PERIOD]))
        if action < 3:
            run.enter(chance.choice(names))
        elif action < 6 and calls:
            run.leave()
        elif action == 6 and calls:
            chance.choice([lambda: run.off_cpu(MS, chance.random() < 0.5), lambda: run.wait_for_recorder(MS),
                           lambda: run.untimed_calls("tiny", 2, 100, 10)])()
        elif action > 6:
            functions = list(run.functions)
            frames = [functions[call.function - 1].name for call in calls if chance.random() < 0.9]
            for _ in range(chance.randrange(4)):
                frames.insert(chance.randint(len(frames) // 2, len(frames)), chance.choice([A, B, C, UNRECORDED]))
            run.sample(*frames, is_in_jit_code=chance.random() < 0.5)
    while run.stacks[run.stack]:
        run.leave()
    return run


@pytest.mark.parametrize("seed", range(int(os.environ.get("TRACERY_TEST_SEEDS", 4))))
def test_frames_only_divide_the_self_time_of_their_hosts(tr, seed):
    random_run(random.Random(seed)).save(tr.cwd / "plain")
    random_run(random.Random(seed)).store(tr)
    plain, woven = columns(tr, "call,total,self", "-d", "plain"), columns(tr, "call,total,self")
    assert all(woven[name][:2] == row[:2] and woven[name][2] <= row[2] for name, row in plain.items() if ":" not in name)
    for name in "main", "invoke":
        inside = [columns(tr, "self", "-F", name, "-d", trace) for trace in ("plain", "tr.data")]
        assert sum(sum(inside[0].values(), ())) == sum(sum(inside[1].values(), ()))
    times = [float(time) for time in re.findall(r"^ +(\d+\.\d{9}) ", tr("replay", "-f", "time").stdout, re.MULTILINE)]
    assert times and times == sorted(times)
