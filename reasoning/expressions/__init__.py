"""Class expression learning in a closed world. Start with `learner.learn`, on `facts.Facts`.

The extension of an expression is the set of its instances. It is held as a bitset over a scope, which is the examples
or what a path of roles reaches from them. A literal is an atom or a restriction: anything but an `and` or an `or`.
"""
