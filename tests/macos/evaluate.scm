;;; Runs Seatbelt profiles as Scheme. The reader and the regexes are Guile's; what the rules mean is
;;; our reading of Seatbelt, which no Mac has confirmed.
;;;
;;; Input, as Latin-1 so that a character is a byte: (PROFILE ((NAME . VALUE)...) (QUESTION...))...
;;; A question is (OPERATION KIND SUBJECT). Output: for each profile a line of 1 (allowed) and 0.
(use-modules (ice-9 match) (ice-9 regex) (srfi srfi-1))

;; A name that a release lacks stops every launch there, so a name joins these lists only once it is
;; shown to be older than macOS 11. They follow the tables and definitions taken from macOS 10.15's
;; libsandbox in github.com/0xbf00/simbple, and iOS 14's filters in malus-security/sandblaster.
(define operations
  '(default file-clone file-ioctl file-link file-map-executable file-read* file-read-data
    file-read-metadata file-read-xattr file-write* file-write-create file-write-data
    file-write-mode file-write-unlink file-write-xattr iokit-open ipc-posix-sem ipc-posix-shm
    ipc-posix-shm-read-data mach-lookup mach-register network-bind network-inbound network-outbound
    process-exec process-fork process-info* pseudo-tty signal sysctl-read sysctl-write
    system-socket))
(define constants '(AF_ROUTE AF_SYSTEM AF_UNIX DIRECTORY SOCKET SYMLINK ip same-sandbox tcp udp
                    unix-socket))
;; Filters that compare one value with the subject.
(define plain-filters
  '(control-name extension global-name ioctl-command iokit-registry-entry-class ipc-posix-name
    socket-domain socket-protocol sysctl-name target xattr))
(define prefix-filters '(global-name-prefix sysctl-name-prefix))

;; What came later, and is bound only with the argument "newest". A profile must ask for it first.
(define later-bindings
  `((system-fcntl . system-fcntl)
    (fcntl-command
     . ,(lambda numbers (lambda (kind subject) (memv (string->number subject) numbers))))))

(define parameters '())
(define rules (make-hash-table))

(define (add-rule allowed arguments)
  (define-values (names filters) (span symbol? arguments))
  (unless (and (pair? names) (every procedure? filters))
    (error "malformed rule" arguments))
  (for-each (lambda (name)
              (hashq-set! rules name (acons allowed filters (hashq-ref rules name '()))))
            names))

(define (path-filter test)
  (lambda (kind subject) (and (string-prefix? "/" subject) (test subject))))

(define (literal path)
  (path-filter (lambda (subject) (string-ci=? subject path))))

(define (subpath path)
  (define prefix (if (string=? path "/") path (string-append path "/")))
  (path-filter (lambda (subject) (string-prefix-ci? prefix (string-append subject "/")))))

(define compiled-regexes (make-hash-table))

(define (regex text)
  (define compiled
    (or (hash-ref compiled-regexes text) (hash-set! compiled-regexes text (make-regexp text))))
  (path-filter (lambda (subject) (regexp-exec compiled subject))))

(define (address-matches? pattern subject)
  (every (lambda (wanted part) (member wanted (list "*" part)))
         (string-split pattern #\:) (string-split subject #\:)))

(define (address protocol where)
  (lambda (kind subject)
    (match protocol
      ('unix-socket (and (eq? kind 'SOCKET) (where kind subject)))
      ((or 'tcp 'udp) (and (eq? kind protocol) (address-matches? where subject)))
      ('ip (and (memq kind '(tcp udp)) (address-matches? where subject))))))

(define (combination test)
  (lambda filters (lambda (kind subject) (test (lambda (one) (one kind subject)) filters))))

(define (same-as value)
  (lambda (kind subject) (equal? subject (format #f "~a" value))))

(define (starting-with prefix)
  (lambda (kind subject) (string-prefix? prefix subject)))

;; A profile sees these and nothing else, so a misspelt name is an unbound variable.
(define bindings
  `(,@(map (lambda (name) (cons name name)) (append operations constants))
    ,@(map (lambda (name) (cons name same-as)) plain-filters)
    ,@(map (lambda (name) (cons name starting-with)) prefix-filters)
    ,@(if (member "newest" (command-line)) later-bindings '())
    (allow . ,(lambda arguments (add-rule #t arguments)))
    (deny . ,(lambda arguments (add-rule #f arguments)))
    (defined? . ,(lambda (name) (assq name bindings)))
    (literal . ,literal) (path-literal . ,literal) (subpath . ,subpath)
    (regex . ,regex) (path-regex . ,regex)
    (global-name-regex . ,(lambda (text) (lambda (kind subject) (string-match text subject))))
    (local . ,address) (remote . ,address)
    (param . ,(lambda (name) (assoc-ref parameters name)))
    (require-all . ,(combination every))
    (require-any . ,(combination any))
    (require-not . ,(lambda (one) (lambda (kind subject) (not (one kind subject)))))
    (string-append . ,string-append)
    (version . ,(lambda (number) (unless (= number 1) (error "unknown version"))))
    (vnode-type . ,(lambda (type) (lambda (kind subject) (eq? kind type))))))

(define dialect (make-module))
(module-use! dialect (resolve-interface '(guile) #:select '(define if quote)))
(for-each (match-lambda ((name . value) (module-define! dialect name value))) bindings)

(define (check-string-lengths form)
  (cond ((pair? form) (for-each check-string-lengths form))
        ((and (string? form) (> (string-length form) 1000)) (error "string too long"))))

;; Guile's own eval spends most of its time looking for macros, and a rule has none.
(define (call form)
  (match form
    ((? symbol?) (module-ref dialect form))
    ((_ . _) (let ((parts (map call form))) (apply (car parts) (cdr parts))))
    (_ form)))

(define (run form)
  (check-string-lengths form)
  (if (memq (car form) '(define if))
      (eval form dialect)
      (call form)))

(define (load-profile text)
  (hash-clear! rules)
  (call-with-input-string text
    (lambda (port)
      (do ((form (read port) (read port))) ((eof-object? form))
        (run form)))))

(define (wider operation)
  (let ((name (symbol->string operation)))
    (cond ((string-prefix? "file-read-" name) 'file-read*)
          ((string-prefix? "file-write-" name) 'file-write*)
          (else 'default))))

;; The last rule that names the operation and matches; failing that, the same for its wildcard.
(define (allowed? operation kind subject)
  (define (matches? rule)
    (or (null? (cdr rule)) (any (lambda (one) (one kind subject)) (cdr rule))))
  (match (find matches? (hashq-ref rules operation '()))
    ((verdict . _) verdict)
    (#f (or (eq? operation 'default) (allowed? (wider operation) kind subject)))))

(set-port-encoding! (current-input-port) "ISO-8859-1")
(do ((sample (read) (read))) ((eof-object? sample))
  (match sample
    ((profile given questions)
     (set! parameters given)
     (load-profile profile)
     (for-each (lambda (question) (display (if (apply allowed? question) 1 0))) questions)
     (newline))))
