package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strconv"
)

const codeHeader = "X-ClickHouse-Exception-Code"

var reloadRefusal = regexp.MustCompile(`SYSTEM RELOAD (CONFIG|USERS) query is not supported`)

func (s *server) httpProxy(ctx context.Context, engine string) http.Handler {
	// A kept connection would not survive a restart.
	transport := &http.Transport{DisableKeepAlives: true, DisableCompression: true}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Probes must not notice a restart.
		if r.URL.Path == "/ping" {
			_, _ = io.WriteString(w, "Ok.\n")
			return
		}
		if s.forward(w, r, transport, engine) {
			answerReload(w, s.reload(ctx))
		}
	})
}

// forward answers the request, unless it turns out to ask for a reload. The engine recognises those
// and checks their login before it refuses them, so the supervisor needs to do neither.
func (s *server) forward(w http.ResponseWriter, r *http.Request, transport http.RoundTripper, engine string) (reload bool) {
	if s.gate.enter(r.Context()) != nil {
		return false
	}
	defer s.gate.leave()
	proxy := httputil.ReverseProxy{
		Transport: transport,
		Rewrite: func(request *httputil.ProxyRequest) {
			request.SetURL(&url.URL{Scheme: "http", Host: engine})
			request.SetXForwarded()
			request.Out.URL.RawQuery = request.In.URL.RawQuery
			request.Out.Header.Del("Accept-Encoding")
		},
		ModifyResponse: func(response *http.Response) error {
			if response.Header.Get(codeHeader) != "1" {
				return nil
			}
			body, err := io.ReadAll(response.Body)
			response.Body = struct {
				io.Reader
				io.Closer
			}{bytes.NewReader(body), response.Body}
			if reload = reloadRefusal.Match(body); reload {
				return errors.ErrUnsupported
			}
			return err
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			if !reload {
				http.Error(w, fmt.Sprintf("reach the engine: %v", err), http.StatusBadGateway)
			}
		},
	}
	proxy.ServeHTTP(w, r)
	return reload
}

func answerReload(w http.ResponseWriter, err error) {
	if err == nil {
		return
	}
	var failure *engineError
	if errors.As(err, &failure) {
		w.Header().Set(codeHeader, strconv.Itoa(failure.code))
	}
	http.Error(w, err.Error(), http.StatusInternalServerError)
}
