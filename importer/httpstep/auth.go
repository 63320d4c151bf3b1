package httpstep

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/plan/environ"
	"github.com/rowstep/rowstep/internal/plan/scope"
)

// credentials are a compiled [Auth].
type credentials struct{ tokenURL, clientID, clientSecret, scope template }

func (c *compiler) credentials(r Request) (*credentials, error) {
	for name := range r.Headers {
		if strings.EqualFold(name, "Authorization") {
			return nil, errors.New("sets the Authorization header, which headers has too; keep one")
		}
	}
	compiled := &credentials{}
	for _, setting := range []struct {
		name, text string
		to         *template
	}{
		{"token_url", r.Auth.TokenURL, &compiled.tokenURL},
		{"client_id", r.Auth.ClientID, &compiled.clientID},
		{"client_secret", r.Auth.ClientSecret, &compiled.clientSecret},
		{"scope", r.Auth.Scope, &compiled.scope},
	} {
		if setting.text == "" && setting.name != "scope" {
			return nil, within(setting.name, errors.New("is required"))
		}
		parts, err := environ.Parse(setting.text)
		if err != nil {
			return nil, within(setting.name, err)
		}
		for _, p := range parts {
			if p.Name != "" {
				c.endpoint.secrets.addVariable(p)
			}
			if p.Name != "" || p.Text != "" {
				*setting.to = append(*setting.to, part{Part: p})
			}
		}
	}
	if err := c.checkURL(compiled.tokenURL); err != nil {
		return nil, within("token_url", err)
	}
	return compiled, nil
}

// account returns the credentials with the variables' values of the moment.
func (c *credentials) account() (Auth, error) {
	tokenURL, urlErr := c.tokenURL.url(scope.At{})
	id, idErr := c.clientID.text(scope.At{})
	secret, secretErr := c.clientSecret.text(scope.At{})
	scopes, scopeErr := c.scope.text(scope.At{})
	if err := cmp.Or(urlErr, idErr, secretErr, scopeErr); err != nil {
		return Auth{}, err
	}
	// A value that was read from a file often ends in a line break.
	return Auth{tokenURL.String(), strings.TrimSpace(id), strings.TrimRight(secret, "\r\n"), scopes}, nil
}

// A token is an access token that has been issued. It does not change.
type token struct {
	value    string
	renewAt  time.Time // zero if its end is not known
	redactor func() func(string) string
}

// A tokenHolder has the current token of one account.
type tokenHolder struct {
	turn    chan struct{} // holds a value while someone reads or renews the rest
	current *token
	style   oauth2.AuthStyle // how the endpoint has accepted the secret
}

// tokenHolders has a *tokenHolder for each [Auth] in use in this process.
var tokenHolders sync.Map

// signIn gives m the account's token. A token that m already has was refused, and
// is renewed unless another request has done that in the meantime.
func (s *sender) signIn(ctx context.Context, m *message) error {
	account, err := s.auth.account()
	if err != nil {
		return err
	}
	stored, _ := tokenHolders.LoadOrStore(account, &tokenHolder{turn: make(chan struct{}, 1)})
	holder := stored.(*tokenHolder)
	select {
	case holder.turn <- struct{}{}:
		defer func() { <-holder.turn }()
	case <-ctx.Done():
		return importer.Unavailable(errors.New("the token endpoint does not answer"), 0)
	}
	current := holder.current
	if current == nil || current == m.token || !current.renewAt.IsZero() && time.Now().After(current.renewAt) {
		holder.current = nil
		if err := holder.renew(ctx, s.client, account); err != nil {
			return s.tokenError(ctx, m, account, err)
		}
	}
	m.token = holder.current
	return nil
}

// renew offers the secret in a header and, if that is refused, in the form. The
// library can try both itself, but would report an outage of the first as the
// refusal of the second.
func (h *tokenHolder) renew(ctx context.Context, client *http.Client, account Auth) error {
	ctx = context.WithValue(ctx, oauth2.HTTPClient, client)
	config := clientcredentials.Config{
		TokenURL: account.TokenURL, ClientID: account.ClientID, ClientSecret: account.ClientSecret,
		Scopes: strings.Fields(account.Scope), AuthStyle: cmp.Or(h.style, oauth2.AuthStyleInHeader),
	}
	issued, err := config.Token(ctx)
	refusal, refused := errors.AsType[*oauth2.RetrieveError](err)
	if refused && h.style == oauth2.AuthStyleAutoDetect && !isOutage(refusal.Response.StatusCode) {
		config.AuthStyle = oauth2.AuthStyleInParams
		issued, err = config.Token(ctx)
	}
	if err != nil {
		return err
	}
	h.style = config.AuthStyle
	h.current = &token{value: issued.AccessToken, redactor: sync.OnceValue(func() func(string) string {
		return environ.Redactor(nil, issued.AccessToken, account.ClientSecret)
	})}
	if !issued.Expiry.IsZero() {
		h.current.renewAt = issued.Expiry.Add(-min(time.Until(issued.Expiry)/4, time.Minute))
	}
	return nil
}

func isOutage(status int) bool {
	return status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout
}

// tokenError says what it means that no token was issued. That is never a row's fault.
func (s *sender) tokenError(ctx context.Context, m *message, account Auth, err error) error {
	basic := url.QueryEscape(account.ClientID) + ":" + url.QueryEscape(account.ClientSecret)
	hideSecret := environ.Redactor(nil, account.ClientSecret, base64.StdEncoding.EncodeToString([]byte(basic)))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// The body is not quoted, since even a refusal may hold a token.
		detail := s.excerpt(m, hideSecret(withDetail(refusal.ErrorCode, refusal.ErrorDescription)))
		err = errors.New(withDetail("the token endpoint answered "+statusText(refusal.Response.StatusCode), detail))
		if isOutage(refusal.Response.StatusCode) {
			return importer.Unavailable(err, retryAfter(refusal.Response.Header))
		}
		return importer.Misconfigured(err)
	}
	withURL, unreached := errors.AsType[*url.Error](err)
	if unreached {
		err = withURL.Err
	}
	failure := fmt.Errorf("the token endpoint gave no token: %s", s.excerpt(m, hideSecret(err.Error())))
	cutOff := ctx.Err() != nil || strings.Contains(err.Error(), "cannot fetch token")
	if cutOff || unreached && !needsPerson(err) {
		return importer.Unavailable(failure, 0)
	}
	return importer.Misconfigured(failure)
}
