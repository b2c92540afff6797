"""Reading a camera in a child process, which can be killed if its driver hangs."""
