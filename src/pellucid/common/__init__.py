"""Operations on rows, columns and names that several methods share, without torch."""
