package scope_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/shopspring/decimal"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/plan/scope"
)

func holds(t *testing.T, source, cells string) (bool, error) {
	t.Helper()
	when, err := newScope(t, "").When(source)
	if err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	return when.Holds(scope.Record(callWith(t, cells)))
}

func TestConditions(t *testing.T) {
	for _, tc := range []struct {
		cells   string
		yes, no []string
	}{
		{"price=10 stock=3",
			[]string{"", "price > 9", "price == 10.00", "price > -1", "price * stock == 30", "price / 4 == 2.5",
				"stock % 2 == 1", "0 < price < 11",
				"price in [1, 10]", "price > params.floor", "id == 41", "id > stock", "id > params.floor", "price != nil",
				"price == 1e1"},
			[]string{"price < 9", "price not in [10]", "price in []", "price == nil", "not (price > 0)"}},
		{"price=0.3",
			[]string{"price == 0.1 + 0.2", "price < 0.30000000000000000001"},
			[]string{"price == 0.30000000000000000001"}},
		{"",
			[]string{"price == nil", "price != 0", "!(price > 0)", "price + 1 == nil", "(price ?? 5) == 5", "stock == 7",
				`sku == ""`, "not active",
				"len(parts) == 0", `has("price")`, "parts == nil", "due == nil"},
			[]string{"price > 0", "price <= 0", "price >= price", "price == 0", "active", "active == false", `has("note")`,
				`due < "2030-01-01"`, `sku matches ".*"`, `sku in parts`, `sku startsWith "a"`}},
		{"sku=Ünit-7 active=true parts=a|b*2",
			[]string{"active", "active == true", `lower(sku) == "ünit-7"`, `sku == "Ünit-7" and 0.5 < 1.25`, "len(sku) == 6",
				"len(parts) == 2", `"a" in parts`,
				`parts contains "a"`, `sku contains "-"`, `sku endsWith "7"`, `sku matches "^.nit"`, `upper(sku) startsWith "ÜN"`,
				"active or 1 / 0 > 0"},
			[]string{`"b" in parts`, `parts contains "*"`, "active && price > 0", `sku not contains "-"`}},
		{"due=2026-03-25 seen=2026-03-25T23:30:00-05:00",
			[]string{`due > "2026-03-24"`, "due == seen", `seen <= "2026-03-25"`, `seen == "2026-03-26T04:30:00Z"`,
				`due == date("2026-03-25")`,
				`today() > "2020-01-01"`, "now() == today() or now() > today()"},
			[]string{`seen > "2026-03-25"`, `seen < "2026-03-26T00:00:00Z"`}},
	} {
		for i, source := range append(tc.yes, tc.no...) {
			if got, err := holds(t, source, tc.cells); err != nil || got != (i < len(tc.yes)) {
				t.Errorf("with %s: %s = %v, %v", tc.cells, source, got, err)
			}
		}
	}
}

func TestNumbersCompareExactly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		a := decimal.New(random.Int64N(2e18)-1e18, -random.Int32N(22))
		b := a.Add(decimal.New(random.Int64N(3)-1, -random.Int32N(30)))
		source := fmt.Sprintf("price %s %s", []string{"<", "==", ">"}[a.Cmp(b)+1], b.StringFixed(30))
		if got, err := holds(t, source, "price="+a.String()); err != nil || !got {
			t.Fatalf("with price %s: %s = %v, %v", a, source, got, err)
		}
	}
}

func TestBadConditions(t *testing.T) {
	for _, tc := range []struct{ source, at, want string }{
		{"price", "price", "not true or false"},
		{"price + 1", "+", "not true or false"},
		{`"yes"`, `"yes"`, "is not true or false"},
		{"active and prise > 0", "prise", `did you mean "price"?`},
		{"price = 0", "= 0", "write == to compare"},
		{"price > ", "", "ends too early"},
		{"sku > 5", "5", "sku is a text and 5 is a number"},
		{`price > "cheap"`, `"cheap"`, "is not a number"},
		{`due > "25/03/2026"`, `"25/`, "is not a date such as"},
		{"due > 2026-03-25", "", "is a number"},
		{`has("prices")`, `"prices"`, `did you mean "price"?`},
		{"has(price)", "price", `has("price")`},
		{"lenn(sku) > 1", "lenn", `did you mean "len"?`},
		{"active > false", "active", "no order"},
		{`sku matches "("`, "", "missing closing )"},
		{"[active]", "[active]", "cannot be used"},
		{"item.qty > 1", "item", "needs each"},
	} {
		_, err := newScope(t, "").When(tc.source)
		mistake, ok := errors.AsType[*scope.Error](err)
		if !ok || !strings.Contains(err.Error(), tc.want) || !strings.HasPrefix(tc.source[mistake.Offset:], tc.at) {
			t.Errorf("%s: %#v, want %q at %q", tc.source, mistake, tc.want, tc.at)
		}
	}
}

func TestValueOfTheWrongTypeRejects(t *testing.T) {
	for source, want := range map[string]string{"record_id > 1": `"r-1" is not a number`,
		"1 / price > 1": "division by zero"} {
		_, err := holds(t, source, "price=0")
		if _, ok := errors.AsType[*plan.Rejection](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %s", source, err, want)
		}
	}
}

func TestVaries(t *testing.T) {
	for _, tc := range []struct {
		each, source string
		want         bool
	}{{"parts", "item.qty > 1", true}, {"parts", "price > 1", false}, {"rows", "price > 1", true},
		{"rows", `has("price")`, false}} {
		if when, err := newScope(t, tc.each).When(tc.source); err != nil || when.Varies() != tc.want {
			t.Errorf("each %s: %s varies = %v, %v", tc.each, tc.source, when.Varies(), err)
		}
	}
}
