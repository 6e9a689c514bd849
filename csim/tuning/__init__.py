"""The automatic choices, and the validation behind them."""
