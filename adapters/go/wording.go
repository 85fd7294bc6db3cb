package tensorinterop

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Reports spell numbers as Python does, so that a difference reads alike in every language.

// text spells one value in the fewest digits that its type needs.
func (n numbers) text(index int) string {
	switch value := n.at(index, 0); {
	case n.parts == 2:
		re, im := n.floatText(value.value), n.floatText(n.at(index, 1).value)
		if re, im = strings.TrimSuffix(re, ".0"), strings.TrimSuffix(im, ".0"); re == "0" {
			return im + "j"
		}
		return "(" + re + strings.Replace("+"+im, "+-", "-", 1) + "j)"
	case n.dtype == Bool:
		return [...]string{"False", "True"}[value.steps]
	case n.dtype == BFloat16:
		return brief(value.value, 6)
	case value.isFloat:
		return n.floatText(value.value)
	case value.negative:
		return "-" + strconv.FormatUint(value.steps, 10)
	default:
		return strconv.FormatUint(value.steps, 10)
	}
}

func (n numbers) floatText(value float64) string {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return brief(value, 1)
	}
	for digits := 1; n.dtype == Float16 && digits <= 5; digits++ {
		if short, _ := strconv.ParseFloat(brief(value, digits), 64); roundToFloat16(short) == value {
			value = short
			break
		}
	}
	bits := max(32, 8*n.width)
	if size := math.Abs(value); size >= 1e16 || size > 0 && size < 1e-4 {
		return strconv.FormatFloat(value, 'e', -1, bits)
	}
	text := strconv.FormatFloat(value, 'f', -1, bits)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}

// brief spells a number in at most so many digits.
func brief(value float64, digits int) string {
	return strings.ToLower(strings.TrimPrefix(strconv.FormatFloat(value, 'g', digits, 64), "+"))
}

// withCommas returns text such as "4,194,304".
func withCommas[T int | uint64](count T) string {
	if count < 1000 {
		return fmt.Sprint(count)
	}
	return fmt.Sprintf("%s,%03d", withCommas(count/1000), count%1000)
}
