"""hubbub as a step in a researcher's pipeline: embeddings of files, and scores of trial lists."""
