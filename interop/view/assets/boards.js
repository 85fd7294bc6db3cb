// The boards of Go, of chess and of users' own games. A point is one unit wide, and (column, row) is its centre.
//
// A `layer` is what is laid over the board: the policy or a plane, with `valueAt`, `scale`
// and the `moves` to mark.

function overPoints(board, draw) {
  return board.rows.map((points, row) =>
    [...points].map((point, column) => draw(point, row, column)),
  );
}

function square(row, column, side, attributes) {
  const corner = { x: column - side / 2, y: row - side / 2 };
  return svg("rect", { ...corner, width: side, height: side, ...attributes });
}

function tiles(board, { valueAt, scale }, side, attributes = {}) {
  return overPoints(board, (_, row, column) => {
    const colour = scale.colour(valueAt(row, column));
    return (
      colour[3] && square(row, column, side, { class: "tile", fill: css(colour), ...attributes })
    );
  });
}

/** The board on its background, with `margin` for the coordinates. */
function framed(board, { margin, size, background }, ...content) {
  const [height, width] = [board.rows.length, board.column_names.length];
  const edge = 0.5 + margin;
  const [x, y, across, down] = [-edge, -edge, width + 2 * margin, height + 2 * margin];
  const name = (text, x, y) => svg("text", { class: "coordinate", x, y, "font-size": size }, text);
  const away = 0.5 + margin / 2;
  return svg(
    "svg",
    { class: "board", role: "img", viewBox: `${x} ${y} ${across} ${down}` },
    svg("rect", { class: background, x, y, width: across, height: down, rx: across / 80 }),
    board.column_names.map((text, at) => [
      name(text, at, -away),
      name(text, at, height - 1 + away),
    ]),
    board.row_names.map((text, at) => [name(text, -away, at), name(text, width - 1 + away, at)]),
    content,
  );
}

function starPoints(height, width) {
  const along = (size) => {
    const edge = size >= 12 ? 3 : 2;
    return size < 8
      ? []
      : [edge, size - 1 - edge, ...(size >= 15 && size % 2 ? [(size - 1) / 2] : [])];
  };
  const stars = along(height).flatMap((row) => along(width).map((column) => [row, column]));
  return height % 2 && width % 2 ? [...stars, [(height - 1) / 2, (width - 1) / 2]] : stars;
}

const circle =
  (kind, r) =>
  ([cy, cx]) =>
    svg("circle", { class: kind, cx, cy, r });

function stones(board, radius) {
  const stone = (point, ...place) =>
    point !== "." && circle(`stone ${point === "X" ? "black" : "white"}`, radius)(place);
  return overPoints(board, stone);
}

function shares({ moves, scale }, size) {
  return moves.map(({ points, share }) =>
    points.map(([y, x]) => {
      const fill = share > 0.3 * scale.most ? "#fff" : "#10233d";
      const text = share < 0.0095 ? "<1" : (100 * share).toFixed(0);
      return svg("text", { class: "share", x, y, fill, "font-size": size }, text);
    }),
  );
}

const dots = (board, layer) =>
  tiles(board, layer, 0.5, { rx: 0.08, stroke: "#fff", "stroke-width": 0.04 });

/** The policy lies under the stones, so that a column's share does not hide them. */
function gridBoard(board, layer) {
  const size = Math.max(board.rows.length, board.column_names.length) / 60 + 0.12;
  return framed(
    board,
    { margin: 2 * size, size, background: "frame" },
    overPoints(board, (_, row, column) => square(row, column, 1, { class: "cell" })),
    layer.isPolicy && tiles(board, layer, 0.94),
    stones(board, 0.38),
    layer.isPolicy ? shares(layer, Math.min(size + 0.03, 0.44)) : dots(board, layer),
  );
}

function goBoard(board, layer) {
  const [height, width] = [board.rows.length, board.column_names.length];
  const size = Math.max(height, width) / 60 + 0.12;
  const lines = [
    ...times(height, (at) => `M0 ${at}H${width - 1}`),
    ...times(width, (at) => `M${at} 0V${height - 1}`),
  ];
  return framed(
    board,
    { margin: 2 * size, size, background: "wood" },
    svg("path", { class: "lines", d: lines.join("") }),
    starPoints(height, width).map(circle("star", 0.085)),
    stones(board, 0.465),
    layer.isPolicy
      ? [tiles(board, layer, 0.9, { rx: 0.16 }), shares(layer, Math.min(size + 0.03, 0.44))]
      : dots(board, layer),
    board.last_move?.points.map(circle("last", 0.23)),
  );
}

function arrow({ points: [[fromRow, fromColumn], [toRow, toColumn]], share }, best) {
  const [across, down] = [toColumn - fromColumn, toRow - fromRow];
  const [length, turn] = [Math.hypot(across, down), (Math.atan2(down, across) * 180) / Math.PI];
  const half = 0.04 + (0.045 * share) / best;
  const [wing, neck] = [half + 0.1, length - 0.22 - 1.5 * half];
  return svg("path", {
    class: "arrow",
    d: `M0.3 ${-half}H${neck}V${-wing}L${length} 0L${neck} ${wing}V${half}H0.3z`,
    transform: `translate(${fromColumn} ${fromRow}) rotate(${turn})`,
    opacity: 0.65 + (0.3 * share) / best,
  });
}

function chessBoard(board, layer) {
  const { moves } = layer;
  const shade = (_, row, column) =>
    square(row, column, 1, { class: (row + column) % 2 ? "dark" : "light" });
  return framed(
    board,
    { margin: 0.4, size: 0.24, background: "frame" },
    svg("g", { "shape-rendering": "crispEdges" }, overPoints(board, shade)),
    board.last_move?.points.map((point) => square(...point, 1, { class: "moved" })),
    tiles(board, layer, 0.9, { rx: 0.1, opacity: 0.6 }),
    overPoints(board, (letter, row, column) => letter !== "." && piece(letter, row, column)),
    layer.isPolicy &&
      moves
        .slice(0, 5)
        .reverse()
        .map((move) => arrow(move, moves[0].share)),
  );
}

/** The board of any game, which tells `point` the row and column under the pointer. */
function boardOf(game, position, layer, point) {
  const { rows, to_move } = position.board;
  const drawn = { go: goBoard, chess: chessBoard, grid: gridBoard }[game](position.board, layer);
  const onpointermove = ({ clientX, clientY }) => {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(drawn.getScreenCTM().inverse());
    if (rows[Math.round(y)]?.[Math.round(x)]) point(Math.round(y), Math.round(x));
  };
  const label = `Board, ${to_move} to move. Rows from the top: ${rows.join(" / ")}`;
  return filled(drawn, { "aria-label": label, onpointermove, onpointerdown: onpointermove }, []);
}
