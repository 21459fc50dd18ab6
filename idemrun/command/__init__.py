"""A process as an effect: the recorder, the child, its streams and its signals."""
