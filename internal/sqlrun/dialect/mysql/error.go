package mysql

import (
	"database/sql/driver"
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/sqlrun/sqltext"
)

const (
	syntaxError  = 1064
	accessDenied = 1142
	wouldCommit  = 1399 // XAER_RMFAIL
	signalNumber = 1644
)

var (
	// classes is by error number. Others go by their SQLSTATE's first two characters.
	classes = map[int]dialect.Class{
		1213: dialect.Deadlocked, 3058: dialect.Deadlocked, 1020: dialect.Deadlocked, 1205: dialect.Locked,
		1969: dialect.TimedOut, 3024: dialect.TimedOut,
		1305: dialect.Stale, 1412: dialect.Stale, 1615: dialect.Stale, // a savepoint that is gone, or a changed table
		1040: dialect.Down, 1053: dialect.Down, 1203: dialect.Down, 1226: dialect.Down, 1317: dialect.Down,
		1927: dialect.Down, 4031: dialect.Down, // too many connections, a shutdown, a session ended
		1021: dialect.Down, 1030: dialect.Down, 1114: dialect.Down, 1041: dialect.Down, // out of room
		1290: dialect.Down, 1836: dialect.Down, // read-only for now
		1052: dialect.Misconfigured, 1136: dialect.Misconfigured, 1153: dialect.Misconfigured,
		1118: dialect.Violated, 1242: dialect.Violated, 1369: dialect.Violated, 1526: dialect.Violated,
		signalNumber: dialect.Violated, 1267: dialect.Doubtful, 3854: dialect.Doubtful, 3988: dialect.Doubtful,
	}
	stateClasses = map[string]dialect.Class{
		"22": dialect.Violated, "23": dialect.Violated, "40": dialect.Deadlocked, "08": dialect.Down,
	}
	rules = map[int]dialect.Rule{
		1062: dialect.Unique, 1586: dialect.Unique, 1452: dialect.ForeignKey, 1216: dialect.ForeignKey,
		1451: dialect.Referenced, 1217: dialect.Referenced, 1048: dialect.NotNull, 1364: dialect.NotNull,
		1263: dialect.NotNull, 3819: dialect.Check, 4025: dialect.Check,
		1264: dialect.Unfit, 1265: dialect.Unfit, 1292: dialect.Unfit, 1366: dialect.Unfit, 1406: dialect.Unfit,
		1411: dialect.Unfit, 3140: dialect.Unfit,
	}

	serverError = regexp.MustCompile(`(?s)^Error (\d+)(?: \((\w{5})\))?: (.*)$`)
	badSetting  = regexp.MustCompile(`TLS requested but|tls: |x509: |authentication|packet for query is too large`)

	duplicate  = regexp.MustCompile(`(?s)^Duplicate entry '(.*)' for key '(?:.*\.)?(.*?)'$`)
	foreignKey = regexp.MustCompile(
		"\\.`([^`]+)`, CONSTRAINT `([^`]+)` FOREIGN KEY \\((.+?)\\) REFERENCES (?:`[^`]+`\\.)?`([^`]+)`")
	checkName    = regexp.MustCompile("(?i)constraint [`']([^`']+)[`']")
	faultyColumn = regexp.MustCompile(
		"(?i)(?:^Column|^Field|for column) (?:[`'][^`']*[`']\\.)*[`'](?:[^`'.]*\\.)?([^`']+)[`']")
)

// reply finds the server's error in err's chain, by its text since the driver's type is not linked here.
func reply(err error) (number int, state, message string) {
	for ; err != nil; err = errors.Unwrap(err) {
		if m := serverError.FindStringSubmatch(err.Error()); m != nil {
			number, _ = strconv.Atoi(m[1])
			return number, m[2], m[3]
		}
	}
	return 0, "", ""
}

func numberOf(err error) int {
	number, _, _ := reply(err)
	return number
}

func (db *database) Classify(err error) *dialect.Error { return classify(err) }

func classify(err error) *dialect.Error {
	number, state, message := reply(err)
	switch {
	case number == wouldCommit:
		return dialect.Misconfiguredf("a dry run cannot run a statement that commits, as any change of the schema does")
	case number != 0:
	case errors.Is(err, driver.ErrBadConn), strings.HasSuffix(err.Error(), "invalid connection"):
		return dialect.NewError(dialect.Down, err)
	case badSetting.MatchString(err.Error()) && errors.Unwrap(err) == nil, strings.HasPrefix(err.Error(), "tls: "):
		return dialect.Misconfiguredf("the connection to the database cannot work as its URL has it: %w", err)
	default:
		return nil
	}
	class, known := classes[number]
	if _, isRule := rules[number]; isRule {
		class, known = dialect.Violated, true
	}
	if !known {
		class, known = stateClasses[state[:min(2, len(state))]]
	}
	if !known {
		class = dialect.Misconfigured
	}
	if state == "45000" { // a trigger's own number
		class = dialect.Violated
	}
	if statement, _, quotesMore := strings.Cut(message, "\n;"); quotesMore && number == syntaxError {
		message = statement + "'" // the rest is of the script that the statement went out in
	}
	e := dialect.NewError(class, err)
	if serverError.MatchString(err.Error()) { // a wrapper's own words are kept
		e.Err = dialect.Reword(err, message)
	}
	if class == dialect.Violated || class == dialect.Doubtful {
		e.Violation = violation(number, state, message)
	}
	return e
}

// classifyOwn classifies the error of one of our own calls, where one that the
// server did not send means that the connection broke.
func classifyOwn(err error) *dialect.Error {
	if e, ok := errors.AsType[*dialect.Error](err); ok {
		return e
	}
	if e := classify(err); e != nil {
		return e
	}
	return dialect.NewError(dialect.Down, err)
}

func violation(number int, state, message string) *dialect.Violation {
	v := &dialect.Violation{Rule: rules[number], Message: message, Param: dialect.Unplaced}
	if number != signalNumber && v.Rule == dialect.Raised && strings.HasPrefix(state, "22") {
		v.Rule = dialect.Unfit
	}
	switch v.Rule {
	case dialect.Unique:
		if m := duplicate.FindStringSubmatch(message); m != nil {
			v.Values, v.Constraint = m[1], m[2]
		}
	case dialect.ForeignKey:
		if m := foreignKey.FindStringSubmatch(message); m != nil {
			v.Table, v.Constraint, v.Columns, v.Other = m[1], m[2], sqltext.ColumnNames(m[3]), m[4]
		}
	case dialect.Referenced:
		if m := foreignKey.FindStringSubmatch(message); m != nil {
			v.Other, v.Constraint = m[1], m[2]
		}
	case dialect.Check:
		if m := checkName.FindStringSubmatch(message); m != nil {
			v.Constraint = m[1][strings.LastIndexByte(m[1], '.')+1:] // MariaDB puts the table before a column's own
		}
	case dialect.NotNull, dialect.Unfit:
		if m := faultyColumn.FindStringSubmatch(message); m != nil {
			v.Columns = []string{m[1]}
		}
	default:
	}
	return v
}

// pinpoint names the columns of a unique index, of which the server gives only the name.
func pinpoint(t *dialect.Table, v *dialect.Violation) {
	for _, x := range t.Indexes {
		if v.Rule == dialect.Unique && v.Columns == nil && x.Name == v.Constraint {
			v.Table, v.Columns = t.Name, dialect.Names(x.Columns())
		}
	}
}
