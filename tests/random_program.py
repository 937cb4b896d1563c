"""Writes random C++ programs that print the tree of calls that they make on each stack.

Each function is called once, so the generator knows where control goes: after a statement that
leaves by a throw or a jump it writes nothing more, up to the place where that lands.
"""

import random
from dataclasses import dataclass, replace

JUMPS = [("setjmp({})", "longjmp({}, 1)"), ("_setjmp({})", "_longjmp({}, 1)"),
         ("sigsetjmp({}, 1)", "siglongjmp({}, 1)")]
BUILTIN_JUMP = ("__builtin_setjmp((void **){})", "x_builtin_longjmp((void **){})")
FEATURES = {"tail", "throw", "jump", "builtin", "signal", "context", "hand", "thread", "local", "frames"}


@dataclass(frozen=True)
class Place:
    """What the code being written may do."""
    depth: int = 0
    exits: tuple = ()  # statements that leave for an enclosing catch or setjmp
    pause: str = ""  # the statement that suspends this fiber
    fibers: tuple = ()  # statements that resume one
    is_on_main_stack: bool = True
    is_in_handler: bool = False


class Generator:
    def __init__(self, seed, features=FEATURES, size=150):
        self.random = random.Random(seed)
        self.features = features
        self.budget = size
        self.numbers = iter(range(1, 1 << 20))
        self.globals, self.functions = [], []

    def name(self, prefix):
        return f"{prefix}{next(self.numbers)}"

    def function(self, place, signature="void {}()", ending="", prologue=""):
        """Returns its name, and the statement by which it is left, if it does not return."""
        name = self.name("f")
        self.budget -= 1
        body, left_by = self.block(replace(place, depth=place.depth + 1))
        if "frames" in self.features and self.random.random() < 0.2:
            prologue += f"volatile char room[{self.random.choice([100, 1500, 3000, 6000])}]; room[0] = 0;"
        last = "leave();"
        if not (left_by or ending or prologue) and "tail" in self.features and self.random.random() < 0.2:
            callee, left_by = self.function(replace(place, depth=place.depth + 1))
            last = f"next_is_tail_call = true; {callee}();"
        self.functions.append(f'TRACED {signature.format(name)}\n{{\n{prologue} enter("{name}");\n'
                              f'{body}\n{"" if left_by and last == "leave();" else last} {ending}\n}}')
        return name, left_by

    def block(self, place):
        statements, left_by = [], None
        for _ in range(self.random.randint(place.depth < 4, 3)):
            kinds = [self.call] * 3 + [self.escape] * bool(place.exits)
            kinds += [self.pause] * 2 * bool(place.pause) + [self.resume] * 2 * bool(place.fibers)
            kinds += [getattr(self, kind) for kind in ("throw", "jump", "builtin", "signal", "context",
                                                       "hand", "thread") if kind in self.features]
            kinds += [self.guard] * ("throw" in self.features)
            if self.budget <= 0 or place.depth > 7:
                kinds = [self.escape] * bool(place.exits) + [lambda place: ("", None)]
            statement, left_by = self.random.choice(kinds)(place)
            statements.append(statement)
            if left_by:
                break
        return "\n".join(statements), left_by

    def call(self, place):
        name, left_by = self.function(place)
        return f"{name}();", left_by

    def leaf(self):
        return self.call(Place(depth=99))[0]

    def escape(self, place):
        statement = self.random.choice(place.exits)
        return f"{statement};", statement

    def pause(self, place):
        return f"{place.pause};", None

    def resume(self, place):
        return self.random.choice(place.fibers), None

    def landing(self, place, statement):
        body, left_by = self.call(replace(place, exits=(*place.exits, statement)))
        return body, None if left_by == statement else left_by

    def throw(self, place):
        kind = self.name("Error")
        self.globals.append(f"struct {kind} {{}};")
        body, left_by = self.landing(place, f"throw {kind}()")
        return (f"{{ int depth = current->depth; try {{ {body} }} "
                f"catch ({kind}) {{ unwind_to(depth); }} }}"), left_by

    def guard(self, place):
        """A destructor that makes a call. No jump may skip it."""
        throws = tuple(statement for statement in place.exits if statement.startswith("throw"))
        body, left_by = self.call(replace(place, exits=throws))
        return ("{ struct Guard { int depth; __attribute__((always_inline, no_instrument_function)) "
                f"~Guard() {{ unwind_to(depth); {self.leaf()} }} }} guard{{ current->depth }}; {body} }}",
                left_by)

    def jump(self, place, kind=None, landed=""):
        buffer = self.name("buffer")
        save, restore = (text.format(buffer) for text in kind or self.random.choice(JUMPS))
        self.globals.append(f"static sigjmp_buf {buffer}; static volatile int {buffer}_depth;")
        body, left_by = self.landing(place, restore)
        return (f"{buffer}_depth = current->depth; "
                f"if (!{save}) {{ {body} }} else {{ unwind_to({buffer}_depth); {landed} }}"), left_by

    def builtin(self, place):
        """It calls nothing, so it shows only at the next call."""
        return self.jump(place, BUILTIN_JUMP, self.leaf())

    def signal(self, place):
        jumps = tuple(statement for statement in place.exits if not statement.startswith("throw"))
        flags = self.random.choice(["0", "SA_ONSTACK"])
        name, left_by = self.function(Place(place.depth, jumps, "", (), False, True), "void {}(int)")
        return f"handle(SIGUSR1, {name}, {flags}); raise(SIGUSR1);", left_by

    def context(self, place, kind=None):
        kind = kind or self.random.choice(["CONTEXT", "CONTEXT", "JUMPING"])
        if place.is_in_handler:
            return self.call(place)
        fiber = self.name("fiber")
        self.globals.append(f"static fiber {fiber};")
        pause = f"YIELD_{kind}({fiber})"
        ending = f"{fiber}.is_done = true;" + (f"{pause}; abort();" if kind != "CONTEXT" else "")
        name, _ = self.function(Place(place.depth, (), pause, (), False), ending=ending)
        if kind != "CONTEXT":  # it has nowhere to return to
            self.functions[-1] = self.functions[-1].replace("leave();", "")
        is_local = "local" in self.features and place.is_on_main_stack and self.random.random() < 0.3
        # Nothing tells a first call at the top of a local array from one that its function makes.
        is_local &= kind != "CALLED"
        stack = "alignas(16) char stack[STACK_SIZE];" if is_local else "void *stack = malloc(STACK_SIZE);"
        resume = f"RESUME_{kind}({fiber})"
        body, left_by = self.block(replace(place, depth=place.depth + 1, fibers=(*place.fibers, resume)))
        return f"{{ {stack} START_{kind}({fiber}, {name}, stack); {resume} {body} }}", left_by

    def hand(self, place):
        return self.context(place, self.random.choice(["HAND", "HAND", "CALLED"]))

    def thread(self, place):
        """It may resume the fibers of the thread that waits for it."""
        if place.is_in_handler:
            return self.call(place)
        name, _ = self.function(Place(place.depth, fibers=place.fibers), "void *{}(void *)", "return NULL;",
                                "use_alternate_stack(malloc(STACK_SIZE));")
        return ("{ pthread_t thread; account *own = current; current = new_account(); "
                f"pthread_create(&thread, NULL, {name}, NULL); pthread_join(thread, NULL); "
                "current = own; }"), None

    def program(self):
        calls = []
        while self.budget > 0:
            calls.append(self.call(Place())[0])
        stack = self.random.choice(["char stack[STACK_SIZE];", "static char stack[STACK_SIZE];"])
        return "\n".join(['#include "random_program.h"', *self.globals, *self.functions, "int main()\n{",
                          stack, 'use_alternate_stack(stack); current = new_account(); enter("main");',
                          *calls, "leave(); print_accounts();\n}\n"])
