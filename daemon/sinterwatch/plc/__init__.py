"""Modbus and OPC UA. Only the modules that are named for one of them import its library."""
