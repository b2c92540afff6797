"""What all stored formats share: safe names, atomic writes, logs and format versions."""
