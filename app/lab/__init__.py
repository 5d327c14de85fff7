"""The record: its tables, and the operations on them, a module a concept."""
