"""Any mobile base that is driven through topics."""
