"""Queries on conversations: the tree, the stretch in view, the sidebar and notices."""
