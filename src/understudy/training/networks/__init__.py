"""The torch trainer, and the networks that it trains. Never run it where MuJoCo has rendered."""
