"""What is known about programs and tools: the rules file, and which rule a call matches."""
