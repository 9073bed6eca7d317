"""Generated photographs of text: signs, licence plates and displays."""
