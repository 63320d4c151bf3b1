openapi: 3.1.0
info:
  title: rowstep
  version: "1"
  summary: Upload spreadsheets, follow their imports and control them.
  description: |
    Objects may gain fields. An unknown parameter is refused. A POST's query
    parameters may also be sent as application/x-www-form-urlencoded.

    `rowstep serve` asks for its token. A service that mounts the handler has its
    own authentication, and may confine a request to one tenant or some actions.
servers:
  - url: ..
security:
  - {}
  - bearer: []
  - basic: []

paths:
  /healthz:
    get:
      operationId: getHealth
      summary: Whether the server can reach its store
      security: []
      responses:
        "200":
          description: It can.
          content: {application/json: {schema: {$ref: "#/components/schemas/Health"}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/openapi.yaml:
    get:
      operationId: getDescription
      summary: This file
      responses:
        "200": {description: The API's description., content: {application/yaml: {}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/importers:
    get:
      operationId: listImporters
      summary: The importers that this server takes uploads for
      responses:
        "200":
          description: The importers by name.
          content: {application/json: {schema: {$ref: "#/components/schemas/ImporterList"}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/importers/{name}/template:
    get:
      operationId: getTemplate
      summary: A blank sheet for an importer
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}}
        - {name: format, in: query, schema: {type: string, enum: [xlsx, csv], default: xlsx}}
      responses:
        "200":
          description: The file.
          content:
            application/vnd.openxmlformats-officedocument.spreadsheetml.sheet: {}
            text/csv: {}
        default: {$ref: "#/components/responses/Problem"}

  /api/imports:
    post:
      operationId: createImport
      summary: Upload a sheet
      description: The whole file is read before the answer. If it is refused, nothing is imported.
      parameters:
        - name: Idempotency-Key
          in: header
          description: The same key, importer, tenant and file give the first upload's import. With another file the
            answer is 409.
          schema: {type: string}
        - name: Enable-Job-Version
          in: header
          description: In any letter case, yes for the versioned job format and no for the bare one. Without it the
            server decides.
          schema: {type: string, enum: ["yes", "no"]}
        - {name: traceparent, in: header, description: The W3C trace to join., schema: {type: string}}
        - name: X-Amzn-Trace-Id
          in: header
          description: The X-Ray trace to join if there is no traceparent.
          schema: {type: string}
      requestBody:
        required: true
        content: {multipart/form-data: {schema: {$ref: "#/components/schemas/Upload"}}}
      responses:
        "200":
          description: The result of a dry run. Dry runs take turns, have a time limit, and end when the caller leaves.
          content: {application/json: {schema: {$ref: "#/components/schemas/DryRun"}}}
        "202":
          description: The import is stored.
          headers:
            Location: {description: The import's URL relative to this one., schema: {type: string}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: listImports
      summary: Imports, newest first
      parameters:
        - {$ref: "#/components/parameters/importer"}
        - {name: state, in: query, schema: {$ref: "#/components/schemas/State"}}
        - {$ref: "#/components/parameters/tenant"}
        - name: param
          in: query
          description: Only imports with each of these as NAME=VALUE.
          schema: {type: array, items: {type: string}}
        - name: q
          in: query
          description: Only imports whose file name or ID has this text in any letter case.
          schema: {type: string}
        - name: problems
          in: query
          description: Only imports with rows that did not succeed.
          schema: {type: boolean}
        - name: since
          in: query
          description: Only imports uploaded since this day (in UTC) or RFC 3339 time.
          schema: {type: string}
        - {name: before, in: query, description: Only imports older than the one with this ID., schema: {type: string}}
        - {$ref: "#/components/parameters/limit"}
      responses:
        "200":
          description: A page of imports.
          content: {application/json: {schema: {$ref: "#/components/schemas/ImportList"}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/imports/{id}:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: getImport
      summary: An import's status
      responses:
        "200": {$ref: "#/components/responses/Status"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteImport
      summary: Remove a finished import with its results and dead letters
      responses:
        "204": {description: It is removed.}
        default: {$ref: "#/components/responses/Problem"}

  /api/imports/{id}/events:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: streamEvents
      summary: An import's progress as server-sent events
      description: |
        Each message's data is a Status: one at once, then one on each change and
        at least each second. The stream ends after a status with finished_at, or
        after an event named problem whose data is a Problem. If it ends
        otherwise, connect again.
      responses:
        "200": {description: The stream., content: {text/event-stream: {}}}
        "204": {description: Last-Event-ID is that of the finished import's last event.}
        default: {$ref: "#/components/responses/Problem"}

  /api/imports/{id}/rows:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: listRows
      summary: Rows with their outcomes, in sheet order
      parameters:
        - {name: state, in: query, schema: {type: array, items: {$ref: "#/components/schemas/RowState"}}}
        - name: q
          in: query
          description: Only rows in which a cell has this text in any letter case.
          schema: {type: string}
        - {name: warned, in: query, description: Only rows with warnings., schema: {type: boolean}}
        - {name: after, in: query, description: Only rows with a higher number., schema: {type: integer, minimum: 0}}
        - {$ref: "#/components/parameters/limit"}
      responses:
        "200":
          description: A page of rows.
          content: {application/json: {schema: {$ref: "#/components/schemas/RowList"}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/imports/{id}/rows/{row}:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: getRow
      summary: One row and its history through the steps
      parameters:
        - name: row
          in: path
          required: true
          description: The number that the spreadsheet shows.
          schema: {type: integer, minimum: 1}
      responses:
        "200":
          description: The row.
          content: {application/json: {schema: {$ref: "#/components/schemas/RowHistory"}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/imports/{id}/failures:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: listFailures
      summary: The rows that did not succeed, grouped by cause
      responses:
        "200":
          description: The groups, largest first.
          content: {application/json: {schema: {$ref: "#/components/schemas/FailureList"}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/imports/{id}/results:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: getResults
      summary: The sheet with each row's outcome
      parameters:
        - {name: format, in: query, schema: {type: string, enum: [xlsx, csv, jsonl], default: xlsx}}
        - {name: failed, in: query, description: Only the rows that did not succeed., schema: {type: boolean}}
      responses:
        "200":
          description: The file. Each line of jsonl is a Row.
          content:
            application/vnd.openxmlformats-officedocument.spreadsheetml.sheet: {}
            text/csv: {}
            application/jsonl: {}
        default: {$ref: "#/components/responses/Problem"}

  /api/imports/{id}/pause:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      operationId: pauseImport
      summary: Start no more rows until the import is resumed
      responses:
        "200": {$ref: "#/components/responses/Status"}
        default: {$ref: "#/components/responses/Problem"}

  /api/imports/{id}/resume:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      operationId: resumeImport
      summary: Go on with a paused import
      responses:
        "200": {$ref: "#/components/responses/Status"}
        default: {$ref: "#/components/responses/Problem"}

  /api/imports/{id}/cancel:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      operationId: cancelImport
      summary: End an import; rows that are done stay done
      responses:
        "200": {$ref: "#/components/responses/Status"}
        default: {$ref: "#/components/responses/Problem"}

  /api/imports/{id}/retry:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      operationId: retryImport
      summary: Run again the rows of a finished import that did not succeed
      parameters:
        - {name: max_errors, in: query, description: A new limit such as 10 or 5%., schema: {type: string}}
        - name: allow_missing
          in: query
          description: How many stored rows a missing step may retire.
          schema: {type: integer, minimum: 0}
      responses:
        "200": {$ref: "#/components/responses/Status"}
        default: {$ref: "#/components/responses/Problem"}

  /api/imports/{id}/revert:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      operationId: revertImport
      summary: Undo the steps of a finished import
      parameters:
        - {name: force, in: query, description: Go ahead even if some step has no undo., schema: {type: boolean}}
        - name: cascade
          in: query
          description: Delete rows even if other rows go or change with them.
          schema: {type: boolean}
      responses:
        "200": {$ref: "#/components/responses/Status"}
        default: {$ref: "#/components/responses/Problem"}

  /api/imports/{id}/dead-letters/requeue:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      operationId: requeueDeadLetters
      summary: Run dead letters again; if the import is under way, when its pass has ended
      parameters: [{$ref: "#/components/parameters/rows"}]
      responses:
        "200": {$ref: "#/components/responses/Status"}
        default: {$ref: "#/components/responses/Problem"}

  /api/imports/{id}/dead-letters/drop:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      operationId: dropDeadLetters
      summary: Give up dead letters of a finished import; their rows count as failed
      parameters: [{$ref: "#/components/parameters/rows"}]
      responses:
        "200": {$ref: "#/components/responses/Status"}
        default: {$ref: "#/components/responses/Problem"}

  /api/dead-letters:
    get:
      operationId: listDeadLetters
      summary: Rows that ran out of attempts, expired or kept crashing their worker
      parameters:
        - {name: import, in: query, description: An import's ID., schema: {type: string}}
        - {$ref: "#/components/parameters/importer"}
        - {$ref: "#/components/parameters/tenant"}
        - {name: offset, in: query, description: How many to pass over., schema: {type: integer, minimum: 0}}
        - {$ref: "#/components/parameters/limit"}
      responses:
        "200":
          description: A page of dead letters.
          content: {application/json: {schema: {$ref: "#/components/schemas/DeadLetterList"}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/workers:
    get:
      operationId: listWorkers
      summary: The live workers; refused to a request that is confined to a tenant
      responses:
        "200":
          description: The workers.
          content: {application/json: {schema: {$ref: "#/components/schemas/WorkerList"}}}
        default: {$ref: "#/components/responses/Problem"}

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer}
    basic: {type: http, scheme: basic, description: The token as the password with any user name.}

  parameters:
    id:
      name: id
      in: path
      required: true
      description: The import's ID. A unique prefix will do unless a service confines the request.
      schema: {type: string}
    importer: {name: importer, in: query, schema: {type: string}}
    tenant: {name: tenant, in: query, schema: {type: string}}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 50}}
    rows:
      name: row
      in: query
      description: Row numbers. Without any, all the import's dead letters.
      schema: {type: array, items: {type: integer, minimum: 1}}

  responses:
    Status:
      description: The import's status.
      content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}
    Problem:
      description: |
        400 a wrong parameter; 401 no token; 403 another origin, host or tenant, or not allowed;
        404 no such import, row or importer; 408 a stalled upload; 409 the import's
        state forbids it, or the key or the file was used before; 413 past a size
        limit; 415 a body of the wrong type; 422 the file cannot be imported;
        503 the store does not answer, or the rows cannot be checked now; 504 a dry run took too long.
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}

  schemas:
    Upload:
      type: object
      description: The parts may come in any order. Repeat a part for each element of an array.
      required: [importer, file]
      properties:
        importer: {type: string}
        file: {type: string, contentMediaType: application/octet-stream, description: The sheet with its name.}
        dry_run: {type: boolean, description: Try the import and store and write nothing.}
        source: {type: string, description: One of the importer's sources. By default the file's name chooses.}
        sheet: {type: string, description: The worksheet's name.}
        header_row: {type: integer, minimum: 1}
        no_header: {type: boolean}
        delimiter: {type: string, description: "One character, or comma, semicolon, tab or pipe."}
        encoding: {type: string, examples: [windows-1252]}
        quote: {type: string, enum: [double, single, none]}
        escape: {type: string, enum: [backslash, none]}
        ragged_lines: {type: boolean, description: The lines of a CSV file may differ in their number of fields.}
        decimal: {type: string, enum: [point, comma]}
        date_order: {type: string, enum: [dmy, mdy, ymd]}
        timezone: {type: string, examples: [Europe/Berlin]}
        century:
          type: integer
          description: The first of the hundred years in which two-digit years fall.
          examples: [1930]
        hidden_rows: {type: string, enum: [include, exclude], default: include}
        struck_rows: {type: string, enum: [fail, include, exclude], default: fail}
        all_rows: {type: boolean, description: Rows that look like totals or notes are data.}
        again: {type: boolean, description: Import a file or a results file's rows although they were imported before.}
        allow_missing: {type: integer, minimum: 0, description: How many stored rows a missing step may retire.}
        map: {type: array, items: {type: string}, description: "HEADER=COLUMN, or HEADER=- to ignore a header."}
        set: {type: array, items: {type: string}, description: COLUMN=VALUE for every row.}
        only: {type: array, items: {type: string}, description: The only columns to read.}
        tenant: {type: string}
        param: {type: array, items: {type: string}, description: NAME=VALUE for the steps to read.}
        meta: {type: array, items: {type: string}, description: "KEY=VALUE for logs, status and dead letters."}
        max_errors:
          type: string
          description: Fail the import before its next step once more rows than this have failed.
          examples: ["10", 5%]

    State:
      type: string
      enum: [queued, running, paused, completed, failed, canceled, reverting, reverted, unreadable]
      description: Only a list has unreadable, for an import that is damaged or needs a newer rowstep.
    RowState: {type: string, enum: [succeeded, failed, blocked, dead, reverted, pending, excluded]}
    Strings: {type: object, additionalProperties: {type: string}}
    Values:
      type: object
      description: By column name. Decimals are strings, dates ISO 8601, lists arrays and blanks null.
    Next:
      type: string
      description: The query of the next page, starting with "?". The last page has none.

    Status:
      type: object
      required: [id, importer, file, state, rows, total, done, succeeded, failed, blocked, dead, reverted, created,
        updated, unchanged,
        actions, excluded, applied, undone, warned, missing, age_seconds,
        steps, pass, retries, open_items, oldest_item_seconds, rate, seconds_left, workers, job_version, created_at]
      properties:
        id: {type: string}
        importer: {type: string}
        file: {type: string}
        state: {$ref: "#/components/schemas/State"}
        reason:
          type: string
          description: "Why the import is waiting, paused, failed or canceled, and what a revert left."
        undo: {type: boolean, description: "The current pass is a revert, also if it is paused, canceled or failed."}
        interrupted: {type: boolean, description: It is paused because the process that ran it has ended.}
        cut_off: {type: string, description: A step whose last calls a crash may have left unrecorded.}
        damaged: {type: boolean, description: The store has lost a part of it.}
        waits_for: {type: string, description: The ID of the import that is ahead in the line.}
        actions:
          type: array
          items: {type: string, enum: [pause, resume, cancel, retry, revert, requeue, drop, delete]}
          description: Those that would do something now.
        rows: {type: integer}
        total: {type: integer, description: Steps x rows.}
        done: {type: integer, description: Outcomes so far. It never falls within a pass.}
        succeeded: {type: integer}
        failed: {type: integer}
        blocked: {type: integer}
        dead: {type: integer}
        reverted: {type: integer}
        excluded: {type: integer, description: Rows of the file that are not imported. They are outside rows and total.}
        created: {type: integer, description: Includes rows that failed in a later step.}
        updated: {type: integer, description: Includes rows that failed in a later step.}
        unchanged: {type: integer}
        applied:
          type: integer
          description: Rows for which some step's work is in place. After a revert those that stayed.
        undone: {type: integer, description: Rows that a revert has changed back.}
        warned: {type: integer, description: Rows that a step has warned of.}
        missing: {type: integer, description: Stored rows that were retired because the file does not name them.}
        steps: {type: array, items: {$ref: "#/components/schemas/StepStatus"}}
        warnings: {type: array, items: {type: string}}
        pass: {type: integer, description: "1 for the upload. Each retry, requeue and revert adds one."}
        retries: {type: integer}
        last_error: {type: string, description: Of the rows that are to be tried again.}
        next_try_at: {type: string, format: date-time, description: The end of a back-off or of a wait for the target.}
        requeue_pending: {type: boolean, description: Dead letters run again when this pass ends.}
        notify_error: {type: string, description: Why a notification has not been delivered.}
        age_seconds: {type: number, description: How long the current pass has been under way; 0 once it has finished.}
        open_items: {type: integer}
        oldest_item_seconds: {type: number}
        rate: {type: number, description: Recent outcomes a second; 0 if unknown.}
        seconds_left: {type: number, description: 0 if unknown.}
        workers: {type: integer}
        tenant: {type: string}
        params: {$ref: "#/components/schemas/Strings"}
        meta: {$ref: "#/components/schemas/Strings"}
        job_version: {type: integer}
        dry_run: {type: boolean}
        created_at: {type: string, format: date-time}
        finished_at: {type: string, format: date-time, description: Present once the last outcome is stored.}
        expires_at: {type: string, format: date-time}
    DryRun:
      allOf: [{$ref: "#/components/schemas/Status"}]
      type: object
      required: [changes, missing_rows, failures]
      properties:
        changes:
          type: array
          items: {$ref: "#/components/schemas/Row"}
          description: The first 50 rows that would change something.
        missing_rows:
          type: array
          items: {$ref: "#/components/schemas/Change"}
          description: The first 50 stored rows that would be retired.
        failures: {type: array, items: {$ref: "#/components/schemas/FailureGroup"}, description: The 20 largest groups.}
    StepStatus:
      type: object
      required: [name, state, done, total, failed, has_undo]
      properties:
        name: {type: string}
        state: {type: string, enum: [pending, running, stopped, completed]}
        done: {type: integer}
        total: {type: integer}
        failed: {type: integer}
        notes:
          type: object
          additionalProperties: {type: integer}
          description: Rows by what the step had to say of them.
        amounts:
          type: object
          additionalProperties: {type: integer}
          description: What else the step has counted such as look-ups created.
        has_undo: {type: boolean}
        not_tried: {type: boolean, description: A dry run could not run this step.}
    ImportList:
      type: object
      required: [imports]
      properties:
        imports: {type: array, items: {$ref: "#/components/schemas/Status"}}
        next: {$ref: "#/components/schemas/Next"}

    Row:
      type: object
      required: [row, state, values]
      properties:
        row: {type: integer}
        state: {$ref: "#/components/schemas/RowState"}
        step: {type: string}
        message: {type: string}
        problems:
          type: array
          items: {$ref: "#/components/schemas/RowProblem"}
          description: The message for programs.
        warnings: {type: array, items: {type: string}}
        record_id: {type: string}
        applied: {type: array, items: {type: string}, description: The steps that have been applied to the row.}
        effect: {type: string, enum: [created, updated, unchanged]}
        changes: {type: array, items: {$ref: "#/components/schemas/Change"}, description: In a dry run only.}
        values: {$ref: "#/components/schemas/Values"}
    RowProblem:
      type: object
      required: [code, message]
      properties:
        code: {type: string, description: docs/errors.md lists them.}
        column: {type: string}
        message: {type: string}
        values: {$ref: "#/components/schemas/Strings"}
    Change:
      type: object
      required: [field, old, new]
      properties:
        field: {type: string}
        old: {type: string}
        new: {type: string}
    RowList:
      type: object
      required: [rows]
      properties:
        rows: {type: array, items: {$ref: "#/components/schemas/Row"}}
        next: {$ref: "#/components/schemas/Next"}
    RowHistory:
      allOf: [{$ref: "#/components/schemas/Row"}]
      type: object
      required: [events]
      properties:
        events: {type: array, items: {$ref: "#/components/schemas/Event"}}
    Event:
      type: object
      required: [at, pass, outcome]
      properties:
        pass: {type: integer}
        step: {type: string}
        undo: {type: boolean}
        attempt: {type: integer}
        outcome:
          type: string
          enum: [invalid, succeeded, skipped, rejected, erred, dead, blocked, cleared, dropped, excluded]
        message: {type: string}
        warnings: {type: array, items: {type: string}}
        at: {type: string, format: date-time}
        outputs: {$ref: "#/components/schemas/Strings"}
    FailureGroup:
      type: object
      required: [state, cause, rows, examples]
      properties:
        state: {$ref: "#/components/schemas/RowState"}
        step: {type: string}
        cause: {type: string}
        rows: {type: integer}
        examples: {type: array, items: {$ref: "#/components/schemas/Row"}}
    FailureList:
      type: object
      required: [failures]
      properties:
        failures: {type: array, items: {$ref: "#/components/schemas/FailureGroup"}}

    DeadLetter:
      type: object
      required: [import, importer, file, row, rows, step, attempts, errors, at, values]
      properties:
        import: {type: string}
        importer: {type: string}
        file: {type: string}
        row: {type: integer}
        rows: {type: integer, description: The rows of its group. They are requeued or dropped together.}
        step: {type: string}
        undo: {type: boolean, description: It was the step's undo that failed.}
        attempts: {type: integer}
        errors: {type: array, items: {type: string}, description: Oldest first.}
        meta: {$ref: "#/components/schemas/Strings"}
        at: {type: string, format: date-time}
        values: {$ref: "#/components/schemas/Values"}
    DeadLetterList:
      type: object
      required: [dead_letters]
      properties:
        dead_letters: {type: array, items: {$ref: "#/components/schemas/DeadLetter"}}
        next: {$ref: "#/components/schemas/Next"}

    Importer:
      type: object
      required: [name, columns, steps]
      properties:
        name: {type: string}
        introduction: {type: string}
        columns: {type: array, items: {$ref: "#/components/schemas/Column"}}
        steps: {type: array, items: {type: string}}
        sources: {type: array, items: {type: string}}
    Column:
      type: object
      required: [name, title, type, required]
      properties:
        name: {type: string}
        title: {type: string}
        aliases: {type: array, items: {type: string}}
        type: {type: string, enum: [text, integer, decimal, boolean, date, datetime, list]}
        required: {type: boolean}
        default: {type: string}
        allowed: {type: array, items: {type: string}}
        hint: {type: string}
        example: {type: string}
        computed: {type: boolean, description: It has no header of its own.}
    ImporterList:
      type: object
      required: [importers]
      properties:
        importers: {type: array, items: {$ref: "#/components/schemas/Importer"}}

    Worker:
      type: object
      required: [id, host, pid, importers, concurrency, busy, started_at, seen_at]
      properties:
        id: {type: string}
        host: {type: string}
        pid: {type: integer}
        importers: {type: array, items: {type: string}}
        import: {type: string, description: The one import that a worker of `rowstep run` serves.}
        concurrency: {type: integer}
        busy: {type: integer}
        started_at: {type: string, format: date-time}
        seen_at: {type: string, format: date-time}
    WorkerList:
      type: object
      required: [workers]
      properties:
        workers: {type: array, items: {$ref: "#/components/schemas/Worker"}}

    Health:
      type: object
      required: [status]
      properties:
        status: {type: string, enum: [ok]}
    Problem:
      type: object
      description: RFC 9457.
      required: [type, title, status, detail]
      properties:
        type: {type: string}
        title: {type: string}
        status: {type: integer}
        detail: {type: string, description: "What is wrong, where, and what to do."}
        code: {type: string, description: The kind of a refusal; docs/errors.md lists them.}
        values: {$ref: "#/components/schemas/Strings"}
        sheets:
          type: array
          items: {type: string}
          description: The file's worksheets if a choice of sheet or a mapping could mend the refusal.
        headers: {type: array, items: {type: string}, description: The headers found in that case.}
        steps: {type: array, items: {type: string}, description: The steps without an undo if they stopped a revert.}
