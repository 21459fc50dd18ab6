"""What is done with a key, whatever its effect is. No process, signal, option or message."""
