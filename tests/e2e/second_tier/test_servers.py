"""Databases and servers, with their clients in the same sandbox."""
import sqlite3

from support import SlowTest


class Servers(SlowTest):
    def test_postgresql_with_pgbench(self):
        report = self.shell("""
            PATH=$(echo /usr/lib/postgresql/*/bin | tr ' ' :):$PATH
            export PGDATA=$PWD/data PGHOST=127.0.0.1 PGDATABASE=postgres
            initdb
            pg_ctl -w -t 600 -l log -o '-k /tmp' start
            pgbench -i -q
            pgbench -c4 -j2 -t100
            psql -h /tmp -Atc "select 'rows ' || count(*) from pgbench_history"
            pg_ctl -w -t 600 stop
        """, "--user", "nobody")
        self.assertRegex(report, r"(?s)actually processed: 400/400.*rows 400.*server stopped")

    def test_redis_with_a_background_save(self):
        self.assertEqual(self.shell("""
            start() {
                redis-server --save '' >>log &
                until test "$(redis-cli ping 2>&1)" = PONG; do kill -0 $!; sleep 0.1; done
            }
            start
            redis-benchmark -n 5000 -t incr -q >&2
            redis-cli bgsave >&2
            until grep -q 'Background saving terminated' log; do sleep 0.1; done
            redis-cli shutdown nosave; wait
            start
            redis-cli get counter:__rand_int__
        """), "5000\n")

    def test_nginx_with_curl(self):
        self.write("nginx.conf", """
            worker_processes 2; pid /tmp/nginx.pid; error_log stderr;
            events {}
            http {
                access_log off; sendfile on;
                client_body_temp_path /tmp/1; proxy_temp_path /tmp/2; fastcgi_temp_path /tmp/3;
                uwsgi_temp_path /tmp/4; scgi_temp_path /tmp/5;
                server { listen 127.0.0.1:8080; listen [::1]:8080; root site; }
            }
        """)
        self.write("site/large", "0123456789" * 500000)
        self.assertEqual(self.shell("""
            nginx -e stderr -p "$PWD" -c nginx.conf
            curl -sSf http://127.0.0.1:8080/large | cmp - site/large
            until test -s /tmp/nginx.pid; do sleep 0.1; done
            nginx -e stderr -p "$PWD" -c nginx.conf -s reload
            curl -sSf 'http://[::1]:8080/large' | cmp - site/large
            curl -s -o /dev/null -w '%{http_code}' http://127.0.0.1:8080/missing
        """, "--user", "nobody"), "404")

    def test_sqlite_in_wal_mode_from_two_processes(self):
        self.assertEqual(self.shell("""
            sqlite3 db 'pragma journal_mode=wal; create table counter(n); insert into counter values (0)'
            count() { printf 'update counter set n = n + 1;%.0s\\n' {1..200} | sqlite3 -cmd '.timeout 600000' db; }
            count & count; wait $!
            sqlite3 db 'select n from counter'
        """), "wal\n400\n")
        database = sqlite3.connect(self.work / "db")
        self.addCleanup(database.close)
        self.assertEqual(database.execute("pragma integrity_check").fetchall(), [("ok",)])
