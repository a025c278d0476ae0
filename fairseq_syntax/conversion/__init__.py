"""Script conversion: line tokenization, candidate generation and disambiguation."""
