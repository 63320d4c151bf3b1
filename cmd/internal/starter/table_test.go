package starter

import (
	"database/sql"
	"strings"
	"testing"

	"github.com/rowstep/rowstep/importer/spec"
	"github.com/rowstep/rowstep/internal/dev/testserver"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/workflow/workflowtest"
)

const shop = `
CREATE TABLE categories (id integer PRIMARY KEY, slug text NOT NULL UNIQUE, name text,
	parent_id integer REFERENCES categories (id));
CREATE TABLE brands (id integer PRIMARY KEY, name text NOT NULL);
CREATE TABLE countries (code varchar(2) PRIMARY KEY, name text NOT NULL);
CREATE TABLE products (id integer PRIMARY KEY, sku varchar(12) NOT NULL UNIQUE, name text NOT NULL,
	price numeric(6, 2), stock smallint NOT NULL DEFAULT 0, category_id integer NOT NULL REFERENCES categories (id),
	brand_id integer REFERENCES brands (id), origin varchar(2) REFERENCES countries (code));
CREATE TABLE sales (id integer PRIMARY KEY, amount numeric NOT NULL, brand_id integer REFERENCES brands (id));
INSERT INTO categories VALUES (101, 'drinks', 'Beverages', NULL);
INSERT INTO brands VALUES (7, 'Acme'), (8, '501');
INSERT INTO countries VALUES ('DE', 'Germany');
`

// A shopDatabase has the tables above.
type shopDatabase struct {
	t   *testing.T
	url string
	db  *sql.DB
}

func openShop(t *testing.T, driver, source, url, schema string) shopDatabase {
	db, err := sql.Open(driver, source)
	must(t, err)
	t.Cleanup(func() { db.Close() })
	_, err = db.ExecContext(t.Context(), schema)
	must(t, err)
	return shopDatabase{t, url, db}
}

func sqliteShop(t *testing.T) shopDatabase {
	t.Chdir(t.TempDir())
	return openShop(t, "sqlite", "shop.db", "sqlite:shop.db", shop)
}

func (s shopDatabase) generate(table, file string) (*Starter, error) {
	return Generate(s.t.Context(), "s.csv", strings.NewReader(file), Options{Database: s.url, Table: table})
}

// run imports a file with the importer that was made for it.
func (s shopDatabase) run(table, file string) (string, *workflowtest.Result) {
	s.t.Helper()
	starter, err := s.generate(table, file)
	must(s.t, err)
	s.t.Setenv("DATABASE_URL", s.url)
	imp, err := spec.Parse("starter.yaml", []byte(starter.YAML))
	if err != nil {
		s.t.Fatalf("%v\n%s", err, starter.YAML)
	}
	s.t.Cleanup(func() { plan.Of(imp).Databases[0].Close() })
	return starter.YAML, workflowtest.Run(s.t, imp, strings.NewReader(file))
}

func (s shopDatabase) gives(query, want string) {
	s.t.Helper()
	var got string
	must(s.t, s.db.QueryRowContext(s.t.Context(), query).Scan(&got))
	if got != want {
		s.t.Errorf("%s gives %s, want %s", query, got, want)
	}
}

const products = `SKU,Product name,Price (EUR),Stock,Category,Brand,Origin,Colour
T-1,Tea,4.50,N/A,Beverages,7,Germany,green
C-2,Coffee,9,3,Bevrages,8,,brown
`

func TestAnImporterForATable(t *testing.T) {
	s := sqliteShop(t)
	yaml, result := s.run("products", products)
	has(t, yaml, `database: "sqlite:shop.db"`, "key: [sku]", "max: 12}", "title: Product name, required: true}",
		"category_id: {lookup: {name: category}}  # categories has no \"Bevrages\"", "brand_id: brand\n",
		"origin: {lookup: {name: origin}}\n", `type: integer, blank: ["N/A"]`,
		`# Note: the header "Colour" matches no column`)
	if result.Created != 1 || result.Failed != 1 {
		t.Errorf("the rows are %+v", result.Results)
	}
	s.gives("SELECT concat_ws('|', sku, name, price, stock, category_id, brand_id, origin) FROM products",
		"T-1|Tea|4.5|0|101|7|DE")

	starter, err := s.generate("products", "SKU,Brand,Origin,Nme\nT-1,501,DE,Tea\n")
	must(t, err)
	has(t, starter.YAML, "brand_id: {lookup: {name: brand}}\n", "origin: origin\n", `did you mean "name"?`,
		"products.name needs a value", "products.category_id needs a value")
}

func TestATreeIsImportedParentsFirst(t *testing.T) {
	s := sqliteShop(t)
	yaml, _ := s.run("categories", "Slug,Name,Parent\ngreen,Green,tea\ntea,Tea,drinks\n")
	has(t, yaml, "references: slug", "order: references")
	s.gives(`SELECT group_concat(c.slug || '<' || p.slug, ' ' ORDER BY c.slug)
		FROM categories c JOIN categories p ON p.id = c.parent_id`, "green<tea tea<drinks")
}

func TestATableWithoutAKeyGetsEveryRow(t *testing.T) {
	s := sqliteShop(t)
	_, result := s.run("sales", "Brand,Amount\nAcme,3\nAcme,3\n,4\nNone such,5\n")
	if result.Succeeded != 3 || result.Failed != 1 {
		t.Errorf("the rows are %+v: %s", result.Results, result.Reason)
	}
	s.gives("SELECT count(*) || ' ' || count(brand_id) FROM sales", "3 2")
	if reverted := result.Revert(); reverted.Reverted != 3 {
		t.Errorf("the revert ends as %+v: %+v", reverted.Status, reverted.Results)
	}
	s.gives("SELECT count(*) || ' ' || (SELECT count(*) FROM brands) FROM sales", "0 2")
}

func TestPostgreSQLsTypesBecomeChecks(t *testing.T) {
	url := testserver.Postgres(t).NewDatabase(t)
	schema := strings.ReplaceAll(shop, "id integer PRIMARY KEY", "id serial PRIMARY KEY") +
		"CREATE TYPE colour AS ENUM ('green', 'brown'); ALTER TABLE products ADD colour colour"
	s := openShop(t, "pgx", url, strings.Replace(url, "@", ":opensesame@", 1), schema)
	yaml, result := s.run("products", products)
	has(t, yaml, "database: ${DATABASE_URL}\n", "required: true, max: 12}", "min: -9999.99, max: 9999.99}",
		"min: -32768, max: 32767}", "allowed: [green, brown]}", "category_id: {lookup: {name: category}}")
	if strings.Contains(yaml, "opensesame") || result.Created != 1 {
		t.Errorf("the rows are %+v, from\n%s", result.Results, yaml)
	}
}

func TestNoPasswordIsWritten(t *testing.T) {
	for url, want := range map[string]bool{
		"postgres://app@db/shop": false, "sqlite:a@b.db": false, "mysql://app:x@db/shop": true,
		"postgres://db/shop?password=x": true, "postgres://db/shop?%70assword=x": true,
		"postgres://app:1/x@db/shop": true, "postgres://app:%@db": true,
	} {
		if mayHoldSecret(url) != want {
			t.Errorf("%s: a secret is %v", url, !want)
		}
	}
}

func TestTableRefusals(t *testing.T) {
	s := sqliteShop(t)
	elsewhere := shopDatabase{t: t, url: "sqlite:shpo.db"}
	for want, generate := range map[string]func() (*Starter, error){
		`has no table "goods"`:               func() (*Starter, error) { return s.generate("goods", products) },
		"none of the sheet's headers (a, b)": func() (*Starter, error) { return s.generate("brands", "a,b\n1,2\n") },
		"there is no database":               func() (*Starter, error) { return elsewhere.generate("brands", products) },
	} {
		if _, err := generate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want %s", err, want)
		}
	}
}
