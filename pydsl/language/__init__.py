"""What users write kernels with: types, annotations, ranges, vectors and options. No `ir` here."""
