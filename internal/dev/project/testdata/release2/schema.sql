CREATE TABLE products (sku text PRIMARY KEY, price numeric);
CREATE TABLE log (sku text);
CREATE TABLE rowstep_ledger_v1 (
  import_key text NOT NULL,
  step       text NOT NULL,
  page       integer NOT NULL,
  import_id  text NOT NULL,
  pass       integer NOT NULL,
  parts      integer NOT NULL,
  states     blob NOT NULL,
  written_at text NOT NULL,
  PRIMARY KEY (import_key, step, page)
);
CREATE TABLE rowstep_ledger_v1_entries (
  import_key text NOT NULL,
  step       text NOT NULL,
  page       integer NOT NULL,
  part       integer NOT NULL,
  entries    blob NOT NULL,
  PRIMARY KEY (import_key, step, page, part)
);
