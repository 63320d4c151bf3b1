package varint

import (
	"math"
	"testing"
)

func TestWhatIsAppendedReadsBackAndACutIsDamage(t *testing.T) {
	data := AppendText(AppendSigned(Append([]byte{7}, 300), int64(math.MinInt64)), "text")
	for end := range len(data) + 1 {
		r := Reader{Rest: string(data[:end])}
		same := r.Byte() == 7 && r.Number(300) == 300 && r.Int64() == math.MinInt64 && r.Text() == "text"
		if whole := end == len(data); same != whole || r.Done() != whole {
			t.Errorf("%d of %d bytes: read back %t, done %t", end, len(data), same, r.Done())
		}
	}
}

func TestANumberPastItsLimitIsDamage(t *testing.T) {
	r := Reader{Rest: string(Append(nil, 300))}
	if n := r.Number(299); n != 0 || !r.Damaged {
		t.Errorf("read %d", n)
	}
}
