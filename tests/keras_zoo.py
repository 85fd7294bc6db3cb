"""Twenty everyday Keras models at small sizes, and what Keras computes for them.

Each builder takes the `keras` module. Where the time axis is free, `examples` takes a length.
"""

import numpy as np

WORDS = 20
"""The size of every vocabulary."""


def mnist_cnn(keras):
    L = keras.layers
    return keras.Sequential(
        [
            keras.Input((14, 12, 1)),
            L.Rescaling(1 / 2),
            L.Conv2D(4, 3, activation="relu"),
            L.MaxPooling2D(),
            L.Conv2D(6, 3, activation="relu"),
            L.MaxPooling2D(),
            L.Flatten(),
            L.Dropout(0.5),
            L.Dense(10, activation="softmax"),
        ]
    )


def augmented_cnn(keras):
    L = keras.layers
    augment = keras.Sequential([L.RandomFlip("horizontal"), L.RandomRotation(0.1)])
    image = keras.Input((10, 8, 3))
    x = L.Conv2D(4, 3, strides=2, padding="same")(L.Rescaling(1 / 2, -1)(augment(image)))
    x = L.SpatialDropout2D(0.2)(L.LeakyReLU(0.1)(L.BatchNormalization()(x)))
    return keras.Model(image, L.Dense(1)(L.GlobalAveragePooling2D()(x)))


def se_tower(keras):
    L = keras.layers
    board = keras.Input((5, 6, 3))
    x = L.ReLU()(L.BatchNormalization()(L.Conv2D(8, 3, padding="same", use_bias=False)(board)))
    y = L.BatchNormalization()(L.Conv2D(8, 3, padding="same", use_bias=False)(x))
    gate = L.Dense(2, activation="relu")(L.GlobalAveragePooling2D()(y))
    gate = L.Reshape((1, 1, 8))(L.Dense(8, activation="sigmoid")(gate))
    x = L.Flatten()(L.ReLU()(L.Add()([x, L.Multiply()([y, gate])])))
    policy = L.Dense(31, activation="softmax", name="policy")(x)
    return keras.Model(board, [policy, L.Dense(1, activation="tanh", name="value")(x)])


def mobilenet_block(keras):
    L = keras.layers
    image = keras.Input((9, 8, 3))
    x = L.Conv2D(4, 3, strides=2, use_bias=False)(L.ZeroPadding2D(((0, 1), (0, 1)))(image))
    y = L.ReLU(6.0)(L.BatchNormalization()(L.Conv2D(8, 1, use_bias=False)(x)))
    y = L.BatchNormalization()(L.DepthwiseConv2D(3, padding="same", use_bias=False)(y))
    y = L.BatchNormalization()(L.Conv2D(4, 1, use_bias=False)(L.Activation("hard_swish")(y)))
    x = L.GlobalAveragePooling2D()(L.Add()([x, y]))
    return keras.Model(image, L.Dense(3, activation="softmax")(x))


def xception_block(keras):
    L = keras.layers
    image = keras.Input((9, 8, 3))
    y = L.BatchNormalization()(L.SeparableConv2D(6, 3, padding="same")(image))
    y = L.MaxPooling2D(3, strides=2, padding="same")(L.Activation("swish")(y))
    x = L.Add()([y, L.Conv2D(6, 1, strides=2, padding="same")(image)])
    return keras.Model(image, L.Dense(2, activation="softmax")(L.GlobalMaxPooling2D()(x)))


def transfer_learning(keras):
    L = keras.layers
    image = keras.Input((8, 6, 3))
    x = L.BatchNormalization()(L.Conv2D(4, 3, activation="elu")(image))
    base = keras.Model(image, x, name="base")
    base.trainable = False
    image = keras.Input((8, 6, 3))
    x = L.GlobalAveragePooling2D()(base(image / 1.5 - 1, training=False))
    return keras.Model(image, L.Dense(1, activation="sigmoid")(L.Dropout(0.2)(x)))


def autoencoder(keras):
    L = keras.layers
    return keras.Sequential(
        [
            keras.Input((8, 12, 1)),
            L.Conv2D(4, 3, activation="relu", padding="same"),
            L.MaxPooling2D(2, padding="same"),
            L.Conv2D(4, 3, strides=2, activation="relu", padding="same"),
            L.Conv2DTranspose(4, 3, strides=2, activation="relu", padding="same"),
            L.UpSampling2D(2),
            L.Conv2D(1, 3, activation="sigmoid", padding="same"),
        ]
    )


def unet(keras):
    L = keras.layers
    image = keras.Input((8, 12, 3))
    skip = L.Conv2D(4, 3, padding="same", activation="relu")(image)
    x = L.Conv2D(6, 3, padding="same", activation="relu")(L.MaxPooling2D()(skip))
    x = L.Concatenate()([L.Conv2DTranspose(4, 2, strides=2)(x), skip])
    x = L.Cropping2D(1)(L.Conv2D(4, 3, padding="same", activation="relu")(x))
    return keras.Model(image, L.Conv2D(3, 1, activation="softmax")(x))


def tabular(keras):
    L = keras.layers
    normalise = L.Normalization()
    normalise.adapt(np.random.default_rng(0).normal(1, 2, (20, 5)).astype(np.float32))
    return keras.Sequential(
        [
            keras.Input((5,)),
            normalise,
            L.GaussianNoise(0.1),
            L.Dense(8, activation="selu"),
            L.Dense(6),
            L.PReLU(),
            L.Dense(1),
        ]
    )


def recommender(keras):
    L = keras.layers
    ids = [keras.Input((1,), dtype="int32", name=name) for name in ("item", "user")]
    item, user = (L.Flatten()(L.Embedding(WORDS, 4)(each)) for each in ids)
    x = L.Concatenate()([L.Dot(1)([item, user]), L.Multiply()([item, user])])
    return keras.Model(ids, L.Dense(1, activation="sigmoid")(x))


def text_cnn(keras):
    L = keras.layers
    return keras.Sequential(
        [
            keras.Input((None,), dtype="int32"),
            L.Embedding(WORDS, 6),
            L.Dropout(0.5),
            L.Conv1D(5, 3, activation="relu"),
            L.GlobalMaxPooling1D(),
            L.Dense(1, activation="sigmoid"),
        ]
    )


def bag_of_words(keras):
    L = keras.layers
    return keras.Sequential(
        [
            keras.Input((None,), dtype="int32"),
            L.Embedding(WORDS, 6, mask_zero=True),
            L.GlobalAveragePooling1D(),
            L.Dense(4, activation="gelu"),
            L.Dense(3),
        ]
    )


def lstm_classifier(keras):
    L = keras.layers
    parts = [L.Masking(), L.LSTM(6), L.Dense(3, activation="softmax")]
    return keras.Sequential([keras.Input((None, 4)), *parts])


def bilstm_text(keras):
    L = keras.layers
    return keras.Sequential(
        [
            keras.Input((None,), dtype="int32"),
            L.Embedding(WORDS, 5, mask_zero=True),
            L.Bidirectional(L.LSTM(4, return_sequences=True)),
            L.Bidirectional(L.LSTM(3)),
            L.Dense(1, activation="sigmoid"),
        ]
    )


def gru_classifier(keras):
    L = keras.layers
    parts = [L.GRU(6, return_sequences=True), L.GRU(5), L.Dense(3, activation="softmax")]
    return keras.Sequential([keras.Input((None, 4)), *parts])


def rnn_tagger(keras):
    L = keras.layers
    parts = [L.SimpleRNN(6, return_sequences=True), L.TimeDistributed(L.Dense(3, "softmax"))]
    return keras.Sequential([keras.Input((None, 4)), *parts])


def forecaster(keras):
    L = keras.layers
    return keras.Sequential(
        [
            keras.Input((12, 3)),
            L.Conv1D(5, 3, padding="causal", dilation_rate=2, activation="relu"),
            L.MaxPooling1D(),
            L.LSTM(4),
            L.RepeatVector(3),
            L.LSTM(4, return_sequences=True),
            L.TimeDistributed(L.Dense(1)),
        ]
    )


def seq2seq(keras):
    L = keras.layers
    source, target = keras.Input((None, 4), name="source"), keras.Input((None, 3), name="target")
    _, *states = L.LSTM(5, return_state=True)(source)
    x = L.LSTM(5, return_sequences=True)(target, initial_state=states)
    return keras.Model([source, target], L.Dense(3, activation="softmax")(x))


def transformer(keras):
    L = keras.layers
    steps = keras.Input((None, 4))
    x = L.Dense(8)(steps)
    x = L.LayerNormalization(epsilon=1e-6)(x + L.MultiHeadAttention(2, 4)(x, x))
    y = L.Dense(8)(L.Dense(12, activation="gelu")(x))
    x = L.LayerNormalization(epsilon=1e-6)(x + L.Dropout(0.1)(y))
    return keras.Model(steps, L.Dense(3, activation="softmax")(L.GlobalAveragePooling1D()(x)))


def siamese(keras):
    L = keras.layers
    tower = keras.Sequential([keras.Input((5,)), L.Dense(6, "relu"), L.Dense(4)], name="tower")
    pair = [keras.Input((5,), name=name) for name in ("left", "right")]
    distance = keras.ops.abs(L.Subtract()([tower(each) for each in pair]))
    return keras.Model(pair, L.Dense(1, activation="sigmoid")(distance))


ZOO = {
    make.__name__: make
    for make in (
        *(mnist_cnn, augmented_cnn, se_tower, mobilenet_block, xception_block, transfer_learning),
        *(autoencoder, unet, tabular, recommender, text_cnn, bag_of_words, lstm_classifier),
        *(bilstm_text, gru_classifier, rnn_tagger, forecaster, seq2seq, transformer, siamese),
    )
}


def unsettled(model, seed=0):
    """The model with its biases and statistics moved off 0 and 1, so that leaving any out shows."""
    random = np.random.default_rng(seed)
    for weight in model.weights:
        if weight.dtype == "float32" and np.ptp(values := weight.numpy()) == 0:
            weight.assign(np.float32(values + random.uniform(-0.3, 0.3, values.shape)))
    return model


def examples(model, count=3, length=7, seed=0):
    """Inputs. In a sequence of a free length, zeros pad the first at its end, and hole the last."""
    random, found = np.random.default_rng(seed), []
    for x in model.inputs:
        shape = (count, *(size or length for size in x.shape[1:]))
        is_float = x.dtype == "float32"
        values = random.normal(size=shape) if is_float else random.integers(1, WORDS, shape)
        if x.shape[1:2] == (None,):
            values[0, -2:] = values[-1, 1] = 0
        found.append(values % 3 > 0 if x.dtype == "bool" else values.astype(x.dtype))
    return found


def outputs(keras, model, inputs):
    found = model(inputs if inputs[1:] else inputs[0], training=False)
    return [keras.ops.convert_to_numpy(each) for each in keras.tree.flatten(found)]
