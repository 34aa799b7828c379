"""RAGAS's scores of answers, from a judge model."""
