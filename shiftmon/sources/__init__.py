"""Files and databases become the rows of a window, with their labels.

    files/ or database -> cleaning -> Parquet fragments -> labels -> rows -> counts, sampling

`reader` serves a monitor, and `tables` a command that reads whole files. Readers only decode: what a value
means is defined in `schema`.
"""
