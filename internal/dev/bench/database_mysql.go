//go:build linux

package main

import (
	"database/sql"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/rowstep/rowstep/internal/dev/testserver"
)

const (
	mysqlSchema = `DROP DATABASE IF EXISTS shop; CREATE DATABASE shop CHARACTER SET utf8mb4; USE shop;
CREATE TABLE products (sku varchar(40) PRIMARY KEY, name varchar(100) NOT NULL, price decimal(10, 2),
	stock integer NOT NULL CHECK (stock >= 0));
CREATE TABLE kit_parts (kit varchar(40), part varchar(40), PRIMARY KEY (kit, part),
	FOREIGN KEY (kit) REFERENCES products (sku), FOREIGN KEY (part) REFERENCES products (sku))`

	mysqlTemporary = `START TRANSACTION; CREATE TEMPORARY TABLE sheet
	(sku varchar(40), name varchar(100), price decimal(10, 2), stock integer, components varchar(200))`
	mysqlMerge = `
INSERT INTO products SELECT sku, name, price, stock FROM sheet s
	ON DUPLICATE KEY UPDATE name = s.name, price = s.price, stock = s.stock;
DELETE k FROM sheet s JOIN kit_parts k ON k.kit = s.sku WHERE NOT FIND_IN_SET(k.part, REPLACE(s.components, '|', ','));
INSERT INTO kit_parts SELECT s.sku, p.part FROM sheet s,
	JSON_TABLE(CONCAT('["', REPLACE(s.components, '|', '","'), '"]'), '$[*]' COLUMNS (part varchar(40) PATH '$')) p
	WHERE s.components <> '' ON DUPLICATE KEY UPDATE kit = kit;
DROP TEMPORARY TABLE sheet; COMMIT`
)

func (l *lab) mysql() {
	server := must(testserver.StartMySQL(l.dir, "--local-infile=1"))
	defer server.Close()
	db := must(sql.Open("mysql", server.DSN("")))
	defer db.Close()
	db.SetMaxOpenConns(1) // which keeps USE and the temporary table
	reset := func() { must(db.Exec(mysqlSchema)) }
	settle := func() { must(db.Exec("ANALYZE TABLE products, kit_parts")) }
	run := func(url string) []func() float64 {
		importer := l.catalogImporter(url)
		return l.thrice(db, products, reset, settle, func(path string) float64 {
			return finish(l.command(l.stock, "run", importer, path), 0)
		})
	}
	byHand := l.thrice(db, products, reset, settle, func(path string) float64 {
		mysql.RegisterLocalFile(path)
		return seconds(func() {
			must(db.Exec(mysqlTemporary))
			must(db.Exec("LOAD DATA LOCAL INFILE '" + path + "' INTO TABLE sheet FIELDS TERMINATED BY ',' IGNORE 1 LINES"))
			must(db.Exec(mysqlMerge))
		})
	})
	far, stop := delayed(server.URL("shop"), server.Addr(), 20*time.Millisecond)
	defer stop()
	t := l.inTurn(append(append(run(server.URL("shop")), byHand...), run(far)[0])...)
	for i, name := range thriceNames {
		reportRatio("100,000 products into MariaDB by `upsert` and `sync`, "+name+", against LOAD DATA and a merge",
			1.5, t[i], t[i+3])
	}
	reportRatio("the same, new, with MariaDB 20 ms away, against next door", 2, t[6], t[0])
}
