package block

import "strconv"

// The decimals that are stored as numbers. Other text is kept verbatim.
const (
	maxDigits   = 18
	maxFraction = 40
	minExponent = -40
	maxExponent = 23
)

var powersOfTen = func() (powers [maxDigits + 1]int64) {
	powers[0] = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = powers[i-1] * 10
	}
	return powers
}()

// decimal is mantissa×10^exponent, with how it was written.
type decimal struct {
	mantissa   int64 // ends in no zero
	exponent   int16
	digits     int16 // of the mantissa; 0 for zero
	fraction   int16 // digits written after the point
	padded     bool  // the last of those was a zero
	scientific bool
}

// parseDecimal accepts only text that appendDecimal writes back letter for letter.
func parseDecimal(text string) (d decimal, ok bool) {
	negative := len(text) > 0 && text[0] == '-'
	if negative {
		text = text[1:]
	}
	point, end, zeros := -1, 0, 0
	for ; end < len(text); end++ {
		switch digit := text[end] - '0'; {
		case digit == 0:
			zeros++
			continue
		case digit <= 9:
			if d.mantissa == 0 {
				zeros = 0
			}
			if zeros+int(d.digits) >= maxDigits {
				return d, false
			}
			d.mantissa = d.mantissa*powersOfTen[zeros+1] + int64(digit)
			d.digits += int16(zeros + 1)
			zeros = 0
			continue
		case text[end] == '.' && point < 0:
			point = end
			continue
		}
		break
	}
	whole, fraction := end, 0
	if point >= 0 {
		whole, fraction = point, end-point-1
	}
	if !isWholePart(text[:whole]) || point >= 0 && fraction == 0 || fraction > maxFraction {
		return d, false
	}
	exponent := zeros - fraction
	if d.scientific = end < len(text); d.scientific {
		power, ok := parsePower(text[end:])
		if !ok || whole != 1 || text[0] == '0' && (d.mantissa != 0 || power != 0) {
			return d, false
		}
		exponent += power
	}
	d.fraction, d.padded = int16(fraction), fraction > 0 && text[end-1] == '0'
	if d.mantissa == 0 {
		return d, !negative
	}
	if negative {
		d.mantissa = -d.mantissa
	}
	d.exponent = int16(exponent)
	return d, minExponent <= exponent && exponent <= maxExponent
}

// isWholePart refuses no digit at all, and a needless leading zero.
func isWholePart(digits string) bool { return len(digits) == 1 || len(digits) > 1 && digits[0] != '0' }

// parsePower reads a suffix such as e+01.
func parsePower(text string) (power int, ok bool) {
	if len(text) != 4 || text[0] != 'e' || text[2]-'0' > 9 || text[3]-'0' > 9 {
		return 0, false
	}
	power = int(text[2]-'0')*10 + int(text[3]-'0')
	if text[1] == '-' {
		return -power, power != 0
	}
	return power, text[1] == '+'
}

// appendDecimal writes mantissa×10^exponent with at least pad digits after the point.
func appendDecimal(dst []byte, mantissa int64, exponent int, scientific bool, pad int) []byte {
	size := uint64(mantissa)
	if mantissa < 0 {
		dst, size = append(dst, '-'), -size
	}
	var buffer [20]byte
	digits := strconv.AppendUint(buffer[:0], size, 10)
	whole := len(digits) + exponent
	if mantissa == 0 {
		whole = 1
	}
	for len(digits) > 1 && digits[len(digits)-1] == '0' {
		digits = digits[:len(digits)-1]
	}
	power := whole - 1
	if scientific {
		whole = 1
	}
	if whole <= 0 {
		dst = append(dst, '0')
	}
	for i, end := min(whole, 0), max(len(digits), whole+pad); i < end; i++ {
		if i == whole {
			dst = append(dst, '.')
		}
		if i >= 0 && i < len(digits) {
			dst = append(dst, digits[i])
		} else {
			dst = append(dst, '0')
		}
	}
	if !scientific {
		return dst
	}
	sign := byte('+')
	if power < 0 {
		sign, power = '-', -power
	}
	return append(dst, 'e', sign, byte('0'+power/10), byte('0'+power%10))
}
