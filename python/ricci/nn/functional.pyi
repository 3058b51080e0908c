# Convolutions, pooling and resampling

# Products and attention

# Recurrent layers
