// Package clickhouse talks to one ClickHouse server over its HTTP interface.
package clickhouse

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/hearth-operator/hearth/internal/model"
)

// Client runs statements on one server as the operator's user. It is safe for concurrent use.
type Client struct {
	http     *http.Client
	url      string
	password string
	// sent counts statements, so that the server's count of them shows whether it has other clients.
	sent atomic.Int64
	// begun and ended count requests, and so show whether some overlapped.
	begun, ended atomic.Int64
}

// New returns a client of the server at base, such as http://10.0.0.1:8123.
func New(httpClient *http.Client, base, password string) *Client {
	return &Client{http: httpClient, url: base, password: password}
}

// Settings are query settings for one statement.
type Settings map[string]string

// Error is a server's refusal of a statement.
type Error struct {
	Code    int
	Message string
}

func (e *Error) Error() string {
	return e.Message
}

// Code returns the server's error code in err, or zero if the server did not answer.
func Code(err error) int {
	var refusal *Error
	if errors.As(err, &refusal) {
		return refusal.Code
	}
	return 0
}

// Exec runs a statement and discards its result.
func (c *Client) Exec(ctx context.Context, statement string, settings Settings) error {
	return c.do(ctx, statement, settings, func(body io.Reader) error {
		_, err := io.Copy(io.Discard, body)
		return err
	})
}

// Select runs a query and decodes each row into a T, by column name.
func Select[T any](ctx context.Context, c *Client, query string, settings Settings) ([]T, error) {
	all := Settings{"output_format_json_quote_64bit_integers": "0"}
	for name, value := range settings {
		all[name] = value
	}
	var rows []T
	err := c.do(ctx, query+" FORMAT JSONEachRow", all, func(body io.Reader) error {
		for decoder := json.NewDecoder(body); decoder.More(); {
			var row T
			if err := decoder.Decode(&row); err != nil {
				return fmt.Errorf("read the result: %w", err)
			}
			rows = append(rows, row)
		}
		return nil
	})
	return rows, err
}

// SelectOne runs a query that returns exactly one row.
func SelectOne[T any](ctx context.Context, c *Client, query string) (T, error) {
	rows, err := Select[T](ctx, c, query, nil)
	if err == nil && len(rows) != 1 {
		err = fmt.Errorf("the server returned %d rows where one was expected", len(rows))
	}
	if err != nil {
		var none T
		return none, err
	}
	return rows[0], nil
}

// Known returns those of some settings that the server has, since it would refuse the others.
func (c *Client) Known(ctx context.Context, wanted Settings) (Settings, error) {
	names := []string{"''"}
	for name := range wanted {
		names = append(names, Literal(name))
	}
	rows, err := Select[struct{ Name string }](ctx, c, "SELECT name FROM system.settings WHERE name IN ("+strings.Join(names, ", ")+")", nil)
	if err != nil {
		return nil, err
	}
	known := Settings{}
	for _, row := range rows {
		known[row.Name] = wanted[row.Name]
	}
	return known, nil
}

func (c *Client) do(ctx context.Context, statement string, settings Settings, read func(io.Reader) error) error {
	// Without this, an error late in a query arrives inside a response that began as a success.
	query := url.Values{"wait_end_of_query": {"1"}}
	for name, value := range settings {
		query.Set(name, value)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url+"/?"+query.Encode(), strings.NewReader(statement))
	if err != nil {
		return fmt.Errorf("build a request: %w", err)
	}
	request.Header.Set("X-ClickHouse-User", model.OperatorUser)
	request.Header.Set("X-ClickHouse-Key", c.password)
	c.begun.Add(1)
	defer c.ended.Add(1)
	response, err := c.http.Do(request)
	if err != nil {
		return errors.Unwrap(err) // The wrapper only repeats the URL.
	}
	defer response.Body.Close()
	c.sent.Add(1)
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(io.LimitReader(response.Body, 16<<10)) // What arrived is all there is to tell.
		return parseError(response.Status, string(text))
	}
	return read(response.Body)
}

var (
	errorCode = regexp.MustCompile(`Code: (\d+)`)
	// errorTail is what follows the cause: a stack trace, the version, or a repeat of the class.
	errorTail = regexp.MustCompile(`(?s)(,? Stack trace.*|\(version .*|, e\.what\(\) = .*)$`)
)

func parseError(status, text string) *Error {
	refusal := &Error{Message: Summarize(text)}
	if match := errorCode.FindStringSubmatch(text); match != nil {
		refusal.Code, _ = strconv.Atoi(match[1]) // The pattern admits only digits.
	}
	if refusal.Message == "" {
		refusal.Message = status
	}
	return refusal
}

// Summarize cuts a server's error down to its cause, on one line.
func Summarize(text string) string {
	text = strings.ReplaceAll(errorTail.ReplaceAllString(text, ""), ", e.displayText() = DB::Exception:", ".")
	return strings.Join(strings.Fields(text), " ")
}

var escaper = strings.NewReplacer(`\`, `\\`, "`", "\\`", `'`, `\'`)

// Name quotes an identifier.
func Name(name string) string {
	return "`" + escaper.Replace(name) + "`"
}

// Literal quotes a string.
func Literal(text string) string {
	return "'" + escaper.Replace(text) + "'"
}
