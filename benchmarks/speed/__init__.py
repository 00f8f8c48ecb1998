"""Time and peak memory, through each way that users call shiftmon."""
