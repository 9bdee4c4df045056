"""The one door through which the learner, the tools and the ontology see inside the kernel.

Nothing outside `kernel/` imports `kernel.logic`, so its stages can change behind this door. None
of it is promised to users.

    text       rule files as written: statements, parsing and formatting
    parsing    the parser alone, which is quicker to import
    stages     loading a program stage by stage, as an editor does
    rules      checked rules: their normal form, types and strata, and building and printing them
    programs   a loaded program's rules, files and facts
    contracts  what a folder of rules must declare for the code that reads it
    narrowing  a program cut down to some of its rules
    runs       a finished run's rows, work and proofs
    numbered   a run on rows of numbered symbols
    counting   what one rule costs on a finished run, condition by condition
    matching   what one more rule would conclude from a finished run
    rerunning  one program on many small sets of facts
    numbers    the executor's arithmetic, on constants
"""
