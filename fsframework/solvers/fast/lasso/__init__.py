"""The route for the commonest objectives: one target or two classes, a norm as the sparsity term, and ridges.

It proposes solutions on a few watched columns, in single precision where that suffices, and then certifies several
of them with one pass over X in double precision.
"""
