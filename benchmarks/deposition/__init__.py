"""The gun-settings model on the real log of Johnson 2024 and in the practice chamber."""
