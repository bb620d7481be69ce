"""The LoCoBot: its arm, head and gripper."""
