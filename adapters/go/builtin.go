package tensorinterop

import (
	"fmt"
	"slices"
	"strings"
)

// builtInEncodings holds the facts that each name of schemas/records.md stands for.
var builtInEncodings = map[string]Encoding{
	"raw": {},
	"leela": {
		FirstRow: "bottom", Outcome: "mover", Symmetries: "dihedral",
		Planes: slices.Concat(numberedNames(8, "mover_stones"), numberedNames(8, "opponent_stones"),
			strings.Fields("black_to_move white_to_move")),
	},
	"minigo-agz": {
		FirstRow: "top", Outcome: "black", Symmetries: "dihedral",
		Planes: append(numberedNames(8, "mover_stones opponent_stones"), "black_to_move"),
	},
	"minigo-mlperf07": {
		FirstRow: "top", Outcome: "black", Symmetries: "dihedral",
		Planes: append(numberedNames(4, "mover_stones opponent_stones"),
			"black_to_move", "liberties_1", "liberties_2", "liberties_3_or_more", "would_capture"),
	},
	"katago": {
		FirstRow: "top", Outcome: "mover", Symmetries: "dihedral",
		Planes: strings.Fields(`on_board mover_stones opponent_stones liberties_1 liberties_2 liberties_3
			ko_ban encore_ko_0 encore_ko_1 move_1_ago move_2_ago move_3_ago move_4_ago move_5_ago
			ladder_0 ladder_1 ladder_2 ladder_3 mover_area opponent_area mover_encore_stones opponent_encore_stones`),
	},
	"lc0": {
		FirstRow: "mover", Outcome: "mover", Symmetries: "none",
		Planes: slices.Concat(
			numberedNames(8, `mover_pawns mover_knights mover_bishops mover_rooks mover_queens mover_king
				opponent_pawns opponent_knights opponent_bishops opponent_rooks opponent_queens opponent_king repetition`),
			numberedNames(4, "castling"), strings.Fields("side_or_en_passant fifty_move_count armageddon_side ones")),
	},
}

// builtInRoles holds the roles that each name brings, for columns that they suit.
var builtInRoles = map[string]map[string]ColumnRole{
	"minigo-agz":      {"c": RoleMove, "q": RoleFixed, "n": RoleFixed},
	"minigo-mlperf07": {"c": RoleMove, "q": RoleFixed, "n": RoleFixed},
	"katago": {
		"ownership": RoleBoard, "seki": RoleBoard, "future_stones": RoleBoard, "scoring": RoleBoard,
		"policy_counts": RolePolicy, "reply_policy": RolePolicy, "reply_counts": RolePolicy, "q_values": RolePolicy,
		"global_input": RoleFixed, "global_targets": RoleFixed, "metadata_input": RoleFixed,
		"win_loss_noresult": RoleFixed, "score_distribution": RoleFixed,
	},
}

// numberedNames returns a_0, b_0, a_1 and b_1 for 2 and "a b".
func numberedNames(count int, stems string) (names []string) {
	for number := range count {
		for stem := range strings.FieldsSeq(stems) {
			names = append(names, fmt.Sprint(stem, "_", number))
		}
	}
	return names
}
