# Goes after secure-4.0.yml or secure-3.1.yml, which add the historian's route to the gateway.
#
# nginx reads its routes only at its start, and this change to it makes Compose start it anew.
# It also lifts nginx's limit of 1 MB on a body for that route, where the historian has limits of its own,
# and lets imports and downloads stream. The check of the JWT, at /auth, would apply the limit too.
services:
  nginx:
    depends_on: [security-proxy-setup]
    environment:
      NGINX_ENVSUBST_TEMPLATE_DIR: /var/run/templates
    command:
      - /bin/sh
      - -ec
      - |
        mkdir -p /var/run/templates
        cp -R /etc/nginx/templates/. /var/run/templates
        stream='proxy_http_version 1.1; proxy_request_buffering off; proxy_max_temp_file_size 0;'
        sed -i -e "s|^ *location /app-historian {|& client_max_body_size 0; $$stream|" \
          -e 's|^ *location /auth {|& client_max_body_size 0;|' /var/run/templates/*.template
        exec /docker-entrypoint.sh nginx -g 'daemon off;'
