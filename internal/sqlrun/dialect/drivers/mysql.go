package drivers

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	driver "github.com/go-sql-driver/mysql"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect/mysql"
)

func openMySQL(address string) (dialect.Dialect, error) {
	const maxConnections = 16
	u, err := url.Parse(address)
	if err != nil || u.Opaque != "" || len(u.Path) < 2 || u.Fragment != "" || strings.Contains(u.Path+u.RawQuery, "@") {
		return nil, errors.New("the database URL is not valid; its form is mysql://USER:PASSWORD@HOST:PORT/NAME, " +
			"with any @ / ? # % in the password percent-encoded")
	}
	config := driver.NewConfig()
	config.User, config.DBName = u.User.Username(), u.Path[1:]
	config.Passwd, _ = u.User.Password()
	config.Net, config.Addr = "tcp", net.JoinHostPort(cmp.Or(u.Hostname(), "localhost"), cmp.Or(u.Port(), "3306"))
	config.Timeout, config.MultiStatements, config.Logger = 10*time.Second, true, &driver.NopLogger{}
	config.ConnectionAttributes = "program_name:rowstep"
	if err := applyMySQLOptions(config, u.Query()); err != nil {
		return nil, err
	}
	connector, err := driver.NewConnector(config)
	if err != nil {
		return nil, err
	}
	pool := sql.OpenDB(connector)
	pool.SetMaxOpenConns(maxConnections)
	pool.SetMaxIdleConns(maxConnections)
	pool.SetConnMaxIdleTime(5 * time.Second)
	return mysql.Own(pool, "mysql://"+config.Addr+"/"+config.DBName), nil
}

func applyMySQLOptions(config *driver.Config, options url.Values) error {
	for name := range options {
		if !slices.Contains([]string{"socket", "tls", "ssl-ca", "ssl-cert", "ssl-key"}, name) {
			return fmt.Errorf("the database URL has the option %q; it takes tls, ssl-ca, ssl-cert, ssl-key and socket", name)
		}
	}
	mode := "preferred"
	if socket := options.Get("socket"); socket != "" {
		config.Net, config.Addr, mode = "unix", socket, "false"
	}
	if options.Has("ssl-ca") || options.Has("ssl-cert") {
		mode = "true"
	}
	mode = cmp.Or(options.Get("tls"), mode)
	switch mode {
	case "false":
	case "true", "skip-verify", "preferred":
		config.TLS = &tls.Config{InsecureSkipVerify: mode != "true"}
		config.AllowFallbackToPlaintext = mode == "preferred"
		if err := loadCertificates(config.TLS, options); err != nil {
			return err
		}
	default:
		return errors.New("tls in the database URL must be true, skip-verify, preferred or false")
	}
	return config.Apply(driver.TinyInt1IsBool(false))
}

func loadCertificates(config *tls.Config, options url.Values) error {
	if path := options.Get("ssl-ca"); path != "" {
		pem, err := os.ReadFile(path)
		if err != nil {
			return fmt.Errorf("ssl-ca in the database URL: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return fmt.Errorf("ssl-ca in the database URL: %s holds no certificate", path)
		}
	}
	if path := options.Get("ssl-cert"); path != "" {
		certificate, err := tls.LoadX509KeyPair(path, cmp.Or(options.Get("ssl-key"), path))
		if err != nil {
			return fmt.Errorf("ssl-cert in the database URL: %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return nil
}
