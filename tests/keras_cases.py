"""Keras models that hold each kind of layer, option and operation, in the manner of `keras_zoo`.

Many layers share a model, as its outputs, since building one is what takes time.
"""

import numpy as np


def activations(keras):
    L, x = keras.layers, keras.Input((3, 4))
    names = """relu relu6 leaky_relu elu celu selu gelu silu mish sigmoid log_sigmoid hard_sigmoid
    hard_silu tanh hard_tanh tanh_shrink soft_shrink hard_shrink softplus softsign exponential
    softmax log_softmax glu squareplus linear"""
    layers = [
        *(L.Activation(name) for name in names.split()),
        *(L.ReLU(0.5), L.ReLU(negative_slope=0.3), L.ReLU(threshold=0.4), L.ReLU(1.0, 0.2, 0.3)),
        *(L.ELU(0.5), L.LeakyReLU(0.1), L.PReLU(), L.PReLU(shared_axes=[1])),
        *(L.Softmax(1), L.Softmax([1, 2]), L.Dense(2, L.LeakyReLU(0.4))),
    ]
    return keras.Model(x, [layer(x) for layer in layers])


def windows(keras):
    L, line, image = keras.layers, keras.Input((None, 4)), keras.Input((7, 6, 4))
    cube = keras.Input((4, 5, 3, 2))
    first = {"data_format": "channels_first"}
    on_lines = [
        *(L.Conv1D(2, 3, 2, "same"), L.Conv1D(2, 2, padding="causal", dilation_rate=2)),
        *(L.SeparableConv1D(3, 2, depth_multiplier=2), L.DepthwiseConv1D(2, padding="same")),
        *(L.Conv1DTranspose(2, 3, 2, "same"), L.MaxPooling1D(3, 2, "same"), L.AveragePooling1D(2)),
        *(L.ZeroPadding1D((1, 2)), L.Cropping1D((1, 0)), L.UpSampling1D(3)),
    ]
    on_images = [
        *(L.Conv2D(2, (3, 2), (2, 1), "same", groups=2), L.Conv2D(2, 2, **first)),
        *(L.SeparableConv2D(3, 3, 2, "same", activation="relu"), L.Conv2DTranspose(2, (1, 4), 3)),
        L.Conv2DTranspose(2, (2, 3), 3, "same"),
        L.Conv2DTranspose(2, 3, 2, "same", output_padding=1),
        L.Conv2DTranspose(2, 3, 2, output_padding=1),
        *(L.AveragePooling2D(3, 2, "same"), L.GlobalMaxPooling2D(**first), L.ZeroPadding2D(1)),
        *(L.UpSampling2D((2, 3), interpolation="bilinear"), L.UpSampling2D(2, **first)),
        *(L.Resizing(5, 9), L.Resizing(14, 2, "nearest"), L.CenterCrop(4, 3), L.Flatten(**first)),
    ]
    on_cubes = [
        *(L.Conv3D(2, 2, padding="same"), L.Conv3DTranspose(2, 2, 2), L.MaxPooling3D(2)),
        *(L.GlobalAveragePooling3D(), L.UpSampling3D((1, 2, 1)), L.Cropping3D(1)),
        L.SpatialDropout3D(0.5),
    ]
    pairs = zip((line, image, cube), (on_lines, on_images, on_cubes), strict=True)
    return keras.Model([line, image, cube], [layer(x) for x, layers in pairs for layer in layers])


def norms(keras):
    L, x = keras.layers, keras.Input((3, 5, 4))
    layers = [
        *(L.BatchNormalization(axis=2, center=False), L.BatchNormalization(trainable=False)),
        *(L.LayerNormalization([1, 3]), L.LayerNormalization(scale=False)),
        *(L.LayerNormalization(center=False), L.GroupNormalization(2), L.RMSNormalization()),
        *(L.GroupNormalization(-1, scale=False), L.UnitNormalization(), L.Normalization(axis=2)),
        L.Normalization(mean=[1, 2, 3, 4], variance=[4, 3, 2, 1], invert=True),
        *(L.Normalization(axis=None), L.Rescaling([1, 2, 3, 4], 0.5), L.GaussianDropout(0.5)),
        L.EinsumDense("abcd,de->abce", (3, 5, 2), "relu", "e"),
        L.TimeDistributed(keras.Sequential([L.Conv1D(2, 2), L.BatchNormalization(), L.Flatten()])),
    ]
    return keras.Model(x, [layer(x) for layer in layers])


def recurrent(keras):
    L, x, state = keras.layers, keras.Input((None, 3)), keras.Input((2,))
    masked, whole = L.Masking()(x), {"return_sequences": True, "return_state": True}
    shared = L.GRU(2)
    outputs = [
        L.LSTM(2, **whole)(masked, initial_state=[state, state * 2]),
        L.LSTM(2, "relu", "hard_sigmoid", use_bias=False, go_backwards=True, **whole)(masked),
        L.GRU(2, reset_after=False, zero_output_for_mask=True, **whole)(masked),
        L.GRU(2, zero_output_for_mask=True)(masked),
        L.SimpleRNN(2, go_backwards=True)(masked, initial_state=state),
        L.RNN(L.LSTMCell(2))(x),
        L.Bidirectional(L.LSTM(2, **whole))(masked),
        L.Bidirectional(L.GRU(2), "sum")(x, initial_state=[state, -state]),
        L.Bidirectional(L.SimpleRNN(2, return_sequences=True), "ave")(masked),
        L.Bidirectional(L.GRU(2), backward_layer=L.LSTM(3, go_backwards=True))(masked),
        *(shared(x), shared(masked)),
    ]
    return keras.Model([x, state], keras.tree.flatten(outputs))


def masks(keras):
    """A pool at the end of each shows the mask that reached it."""
    L, ids, x = keras.layers, keras.Input((None,), dtype="int32"), keras.Input((None, 4))
    a = L.Embedding(20, 4, mask_zero=True)(ids)
    b = L.Masking()(keras.ops.flip(x, 1))
    inner = keras.Sequential([L.Dense(4), L.LayerNormalization(), L.Dropout(0.1)])
    merges = (L.Add, L.Subtract, L.Multiply, L.Average, L.Maximum, L.Minimum, L.Concatenate)
    sequences = [
        *(merge()([a, other]) for merge in merges for other in (b, x)),
        *(L.Concatenate(1)([a, x]), a + b, inner(a), L.Conv1D(2, 1)(a), L.SpatialDropout1D(0.1)(a)),
        *(L.TimeDistributed(L.Dense(2))(a), L.Masking(1.0)(keras.ops.sign(x) ** 2)[:, 1:]),
        *(L.LSTM(2, return_sequences=True)(a), L.Bidirectional(L.GRU(2, return_sequences=True))(a)),
    ]
    return keras.Model([ids, x], [L.GlobalAveragePooling1D()(each) for each in sequences])


def attention(keras):
    L, x, other = keras.layers, keras.Input((None, 4)), keras.Input((5, 3))
    masked, image = L.Masking()(x), L.Reshape((5, 1, 3))(other)
    allowed = keras.ops.matmul(x[:, :, :3], keras.ops.transpose(other, (0, 2, 1))) > 0
    outputs = [
        L.MultiHeadAttention(2, 2)(x, x, use_causal_mask=True),
        L.MultiHeadAttention(2, 3, 5, use_bias=False, output_shape=6)(x, other, other * 2),
        L.MultiHeadAttention(2, 2)(masked, masked),
        L.MultiHeadAttention(1, 2, dropout=0.1)(query=masked, value=masked, use_causal_mask=True),
        L.MultiHeadAttention(2, 2)(x, other, attention_mask=allowed, return_attention_scores=True),
        L.MultiHeadAttention(2, 2)(image, image),
        L.Attention(use_scale=True)([masked, masked], use_causal_mask=True),
        L.Attention(score_mode="concat")([x, masked], return_attention_scores=True),
        L.AdditiveAttention()([masked, x]),
        L.Dot((2, 2), normalize=True)([other, other]),
        L.Dot((1, 1))([other, other[:, :, 0]]),
    ]
    return keras.Model([x, other], keras.tree.flatten(outputs))


def operations(keras):
    ops, x, ids = keras.ops, keras.Input((3, 4)), keras.Input((3,), dtype="int32")
    unary = """abs negative sign square exp expm1 sin cos tanh arctan floor ceil round erf trunc
    relu relu6 silu gelu softmax log_softmax hard_sigmoid leaky_relu zeros_like ones_like copy"""
    positive = ops.abs(x) + 0.5
    binary = "add subtract multiply divide maximum minimum mod floor_divide greater not_equal"
    outputs = [
        *(getattr(ops, name)(x) for name in unary.split()),
        *(getattr(ops, name)(positive) for name in ("log", "log1p", "log2", "sqrt", "rsqrt")),
        *(getattr(ops, name)(x, positive[:, :1]) for name in binary.split()),
        *(getattr(ops, name)(x, axis=1) for name in ("sum", "mean", "max", "min", "prod", "std")),
        *(getattr(ops, name)(x, axis=-1) for name in ("logsumexp", "argmax", "cumsum", "norm")),
        *(
            2 - x,
            1 / positive,
            positive**1.5,
            x * np.float32([1, 2, 3, 4]),
            ids / 2,
            (3 - ids) // 2,
        ),
        *(
            ids % 3,
            ops.cast(ids, "float32"),
            ops.one_hot(ids, 20),
            ops.normalize(x),
            ops.top_k(x, 2),
        ),
        *(ops.where(x > 0, x, 0.25), ops.clip(x, -0.5, 1), ops.any(x > 1, 1), ops.all(x < 1, -1)),
        *(ops.logical_and(x > 0, x < 1), ops.matmul(x, np.ones((4, 2), np.float32))),
        *(ops.einsum("nab,ncb->nac", x, x), x[:, 0], x[..., 1:3], x[:, None, ::2, -1]),
        *(ops.reshape(x, (-1, 2, 6)), ops.reshape(x, (-1, 4)), ops.swapaxes(x, 1, 2)),
        *(ops.moveaxis(x, 0, 2), ops.squeeze(ops.expand_dims(x, 1), 1), ops.stack([x, x], 2)),
        *(
            ops.concatenate([x, x], 1),
            ops.split(x, 2, 2),
            ops.split(x, [1], 1),
            ops.unstack(x, axis=1),
        ),
        *(ops.take(x, [2, 0], 2), ops.take_along_axis(x, ops.expand_dims(ids % 4, 2), 2)),
        *(
            ops.tile(x, (1, 2, 1)),
            ops.repeat(x, 2, 1),
            ops.flip(x, 2),
            ops.roll(x, 1, 2),
            ops.tril(x),
        ),
        *(ops.pad(x, ((0, 0), (1, 0), (0, 2)), constant_values=2), keras.layers.Dense(2)(ids)),
        *(keras.layers.CategoryEncoding(20, mode)(ids) for mode in ("one_hot", "count")),
    ]
    return keras.Model([x, ids], keras.tree.flatten(outputs))


CASES = {
    make.__name__: make
    for make in (activations, windows, norms, recurrent, masks, attention, operations)
}
