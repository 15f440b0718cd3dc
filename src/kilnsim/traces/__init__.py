"""Block traces: reading, describing, converting and replaying them."""
