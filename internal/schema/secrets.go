package schema

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/hearth-operator/hearth/internal/clickhouse"
)

const mask = "[HIDDEN]"

var errMasked = errors.New("its definition holds a secret that the source hides; " +
	"set display_secrets_in_show_and_select to 1 in the servers' settings, or create it on the new host yourself")

// masked reports whether a server has left a secret out of the statement.
func (s statement) masked() bool {
	for i, t := range s.tokens {
		if strings.Contains(t.text, mask) && !s.at(i-1).is("COMMENT") || s.reads(i, "[", "HIDDEN", "]") {
			return true
		}
	}
	return s.lacksPassword()
}

var passwordMethods = []string{"plaintext_password", "sha256_password", "double_sha1_password", "bcrypt_password", "scram_sha256_password"}

// lacksPassword finds a user whose password is hidden: that leaves no mask, only the method's name.
func (s statement) lacksPassword() bool {
	if !s.reads(0, "CREATE", "USER") {
		return false
	}
	for i := s.bodyAt(); i < len(s.tokens); i++ {
		if s.tokens[i].kind == word && slices.Contains(passwordMethods, s.tokens[i].text) && !s.reads(i+1, "BY") {
			return true
		}
	}
	return false
}

// revealsSecrets finds out by asking for a secret that always exists: this user's own password.
func (s *server) revealsSecrets(ctx context.Context) (bool, error) {
	if !s.has("users") {
		return true, nil
	}
	own, err := s.show(ctx, "SHOW CREATE USER CURRENT_USER")
	return len(own) == 1 && !own[0].lacksPassword(), err
}

var (
	// echo is where a server begins to repeat a statement.
	echo = regexp.MustCompile(`(?s)[ :,.(]*((?i:in scope|while processing|while executing|in query|failed at position|` +
		`\bquery:|in definition|in expression)|\b(CREATE|ATTACH|SELECT|GRANT|REVOKE|ENGINE =) ).*`)
	errorName = regexp.MustCompile(`\([A-Z][A-Z_]+\)`)
	// values may come from elsewhere than the statement, such as from a named collection.
	values   = regexp.MustCompile(`\B'(\\.|[^'\\])*('|$)|"(\\.|[^"\\])*("|$)|\w+://\S+`)
	preamble = regexp.MustCompile(`^(Code: \d+|e\.displayText\(\) =|(DB|Coordination)::\w*Exception|[ .,:])*`)
	letters  = regexp.MustCompile(`[\pL\pN]+`)
)

// subject is how a backup or a restore ends an error, after any echo.
var subject = regexp.MustCompile(`: While [a-z ]+ (table|database) (\x60(\\.|[^\x60\\])*\x60|[\w.])+\. \([A-Z_]+\)$`)

// Redact returns the error of a backup or a restore without the definitions and values that it may quote.
func Redact(message string) string {
	ending := subject.FindString(message)
	code := 0
	_, _ = fmt.Sscanf(message, "Code: %d", &code) // Zero stands for none.
	return redact(&clickhouse.Error{Code: code, Message: strings.TrimSuffix(message, ending)}, statement{}).Error() + ending
}

// redact returns a server's error without any echo of a statement, and without the words that this
// statement's strings and numbers consist of, since a server may quote any piece of one.
func redact(err error, s statement) error {
	var refusal *clickhouse.Error
	if !errors.As(err, &refusal) {
		return err
	}
	secret := map[string]bool{}
	for i, t := range s.tokens {
		if t.kind == literal || t.kind == word && unicode.IsDigit(rune(t.text[0])) || s.at(i-1).is("PASSWORD") {
			for _, piece := range letters.FindAllString(t.text+" "+s.text[t.start:t.end], -1) {
				secret[strings.ToLower(piece)] = true
			}
		}
	}
	text, name := preamble.ReplaceAllString(refusal.Message, ""), ""
	if names := errorName.FindAllString(text, -1); len(names) > 0 && strings.HasSuffix(text, names[len(names)-1]) {
		name = names[len(names)-1]
		text = strings.TrimSuffix(text, name)
	}
	text = values.ReplaceAllString(echo.ReplaceAllString(text, ""), "…")
	text = letters.ReplaceAllStringFunc(text, func(piece string) string {
		if secret[strings.ToLower(piece)] {
			return "…"
		}
		return piece
	})
	const longest = 300
	if runes := []rune(text); len(runes) > longest {
		text = string(runes[:longest]) + "…"
	}
	parts := []string{fmt.Sprintf("Code: %d.", refusal.Code), strings.TrimSpace(text), name}
	return &clickhouse.Error{Code: refusal.Code, Message: strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " ")}
}
