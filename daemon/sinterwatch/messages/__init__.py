"""Typed inputs and messages. The JSON Schemas are generated from the messages."""
