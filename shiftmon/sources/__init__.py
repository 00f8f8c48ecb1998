"""Files and databases become the rows of a window, with their labels.

    listing -> decoding -> cleaning -> Parquet parts (catalog, database) -> labels -> rows -> sampling

`feed` is the entrance for a monitor, and `tables` for a command that reads whole files.
"""
