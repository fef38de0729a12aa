# Set-up is in docs/zabbix.md. Keep each uuid when editing: an import matches by it.
# Each trigger reads one item, since the items of one poll are not stored at the same moment.
zabbix_export:
  version: '6.0'
  groups:
    - uuid: 6ea27c9862d2488abe40edd9a1bddb2d
      name: Templates/GPUs
  templates:
    - uuid: e4767aa67fae4918afe739c85c74c4ce
      template: 'GPUs by gpusonde'
      name: 'GPUs by gpusonde'
      description: >-
        NVIDIA GPUs over SSH, with nothing installed on the host. Needs check_gpusonde in the
        ExternalScripts folder of the server or proxy, and an interface of any type on the host.
      groups:
        - name: Templates/GPUs
      macros:
        - macro: '{$GPUSONDE.CONFIG}'
          value: '/etc/gpusonde/gpusonde.toml'
          description: 'Names the key and the host keys, and holds thresholds.'
        - macro: '{$GPUSONDE.INTERVAL}'
          value: '1m'
          description: 'The time between logins.'
        - macro: '{$GPUSONDE.NODATA}'
          value: '5m'
          description: 'How long without a result is a problem. Keep it above the interval.'
        - macro: '{$GPUSONDE.PORT}'
          value: '22'
          description: 'The SSH port.'
        - macro: '{$GPUSONDE.STATE_DIR}'
          value: '/var/lib/gpusonde-zabbix'
          description: 'For run counts and learned cards. The zabbix account must own it.'
        - macro: '{$GPUSONDE.TIMEOUT}'
          value: '25'
          description: 'Seconds for one poll. Keep it below the Timeout of Zabbix.'
        - macro: '{$GPUSONDE.USER}'
          value: 'monitor'
          description: 'The account on the GPU host.'
      items:
        - uuid: 107e4e16f8624918aacbaf710d72ca9a
          name: 'gpusonde: Result'
          type: EXTERNAL
          key: 'check_gpusonde["--format","zabbix","-H","{HOST.CONN}","-l","{$GPUSONDE.USER}","-p","{$GPUSONDE.PORT}","-t","{$GPUSONDE.TIMEOUT}","--config","{$GPUSONDE.CONFIG}","--state-dir","{$GPUSONDE.STATE_DIR}"]'
          delay: '{$GPUSONDE.INTERVAL}'
          history: 1h
          trends: '0'
          value_type: TEXT
          description: 'The only item that logs in. All others are cut from its JSON.'
          tags:
            - {tag: component, value: raw}
        - uuid: bab03f3bf89940c6bed152682736dc39
          name: 'gpusonde: Status'
          type: DEPENDENT
          key: 'gpusonde.status'
          delay: '0'
          history: 7d
          valuemap: {name: 'gpusonde level'}
          preprocessing:
            - type: JSONPATH
              parameters: ['$.status']
          master_item:
            key: 'check_gpusonde["--format","zabbix","-H","{HOST.CONN}","-l","{$GPUSONDE.USER}","-p","{$GPUSONDE.PORT}","-t","{$GPUSONDE.TIMEOUT}","--config","{$GPUSONDE.CONFIG}","--state-dir","{$GPUSONDE.STATE_DIR}"]'
          tags:
            - {tag: component, value: gpu}
        - uuid: 6e5d617ad92045eab26ee6c782db55d7
          name: 'gpusonde: GPUs were read'
          type: DEPENDENT
          key: 'gpusonde.ok'
          delay: '0'
          history: 7d
          valuemap: {name: 'gpusonde yes or no'}
          preprocessing:
            - type: JSONPATH
              parameters: ['$.ok']
          master_item:
            key: 'check_gpusonde["--format","zabbix","-H","{HOST.CONN}","-l","{$GPUSONDE.USER}","-p","{$GPUSONDE.PORT}","-t","{$GPUSONDE.TIMEOUT}","--config","{$GPUSONDE.CONFIG}","--state-dir","{$GPUSONDE.STATE_DIR}"]'
          tags:
            - {tag: component, value: gpu}
        - uuid: 241974b608274144aab82278816f7d74
          name: 'gpusonde: Summary'
          type: DEPENDENT
          key: 'gpusonde.summary'
          delay: '0'
          history: 7d
          trends: '0'
          value_type: TEXT
          preprocessing:
            - type: JSONPATH
              parameters: ['$.summary']
            - type: DISCARD_UNCHANGED_HEARTBEAT
              parameters: [1h]
          master_item:
            key: 'check_gpusonde["--format","zabbix","-H","{HOST.CONN}","-l","{$GPUSONDE.USER}","-p","{$GPUSONDE.PORT}","-t","{$GPUSONDE.TIMEOUT}","--config","{$GPUSONDE.CONFIG}","--state-dir","{$GPUSONDE.STATE_DIR}"]'
          tags:
            - {tag: component, value: gpu}
        - uuid: 85c83661b31246a9bf3d308dc6a44971
          name: 'gpusonde: Error'
          type: DEPENDENT
          key: 'gpusonde.error'
          delay: '0'
          history: 7d
          trends: '0'
          value_type: TEXT
          description: 'Why something could not be judged; else empty.'
          preprocessing:
            - type: JSONPATH
              parameters: ['$.error']
          master_item:
            key: 'check_gpusonde["--format","zabbix","-H","{HOST.CONN}","-l","{$GPUSONDE.USER}","-p","{$GPUSONDE.PORT}","-t","{$GPUSONDE.TIMEOUT}","--config","{$GPUSONDE.CONFIG}","--state-dir","{$GPUSONDE.STATE_DIR}"]'
          tags:
            - {tag: component, value: gpu}
        - uuid: f042cee03d3d496cbd2454ffb7046d81
          name: 'gpusonde: Error without a critical alert'
          type: DEPENDENT
          key: 'gpusonde.unchecked'
          delay: '0'
          history: 7d
          trends: '0'
          value_type: TEXT
          description: 'A dead driver or a lost card is an error too, but has a trigger of its own.'
          preprocessing:
            - type: JAVASCRIPT
              parameters:
                - |
                  var result = JSON.parse(value);
                  return result.status === 2 ? '' : result.error;
          master_item:
            key: 'check_gpusonde["--format","zabbix","-H","{HOST.CONN}","-l","{$GPUSONDE.USER}","-p","{$GPUSONDE.PORT}","-t","{$GPUSONDE.TIMEOUT}","--config","{$GPUSONDE.CONFIG}","--state-dir","{$GPUSONDE.STATE_DIR}"]'
          tags:
            - {tag: component, value: gpu}
        - uuid: e1263d225ecc4d11847592b27a79e810
          name: 'gpusonde: Host state'
          type: DEPENDENT
          key: 'gpusonde.host.state'
          delay: '0'
          history: 7d
          trends: '0'
          value_type: TEXT
          description: 'The alerts that are about no one card.'
          preprocessing:
            - type: JAVASCRIPT
              parameters:
                - |
                  var result = JSON.parse(value);
                  if (result.host_level === undefined) return null;  // Not known: keep the last state.
                  if (result.host_level === 0) return 'OK';
                  return (result.host_level === 1 ? 'Warning: ' : 'Critical: ') + result.host_alerts;
          master_item:
            key: 'check_gpusonde["--format","zabbix","-H","{HOST.CONN}","-l","{$GPUSONDE.USER}","-p","{$GPUSONDE.PORT}","-t","{$GPUSONDE.TIMEOUT}","--config","{$GPUSONDE.CONFIG}","--state-dir","{$GPUSONDE.STATE_DIR}"]'
          tags:
            - {tag: component, value: gpu}
      discovery_rules:
        - uuid: aa7229fe47d94ba8aaccea8aa962b2b0
          name: 'GPUs'
          type: DEPENDENT
          key: gpusonde.gpus
          delay: '0'
          lifetime: 30d
          master_item:
            key: 'check_gpusonde["--format","zabbix","-H","{HOST.CONN}","-l","{$GPUSONDE.USER}","-p","{$GPUSONDE.PORT}","-t","{$GPUSONDE.TIMEOUT}","--config","{$GPUSONDE.CONFIG}","--state-dir","{$GPUSONDE.STATE_DIR}"]'
          preprocessing:
            - type: JAVASCRIPT
              parameters:
                - |
                  var result = JSON.parse(value);
                  // An outage lists too few cards, and must not start the others' removal. But when
                  // no card was read because all are lost, they need their triggers.
                  var allLost = result.status === 2 && result.host_level !== 2;
                  if (result.ok !== 1 && !allLost) return null;
                  // These macros land in keys, JSONPath and scripts, so only plain names may pass.
                  // The model is no macro for that reason.
                  var plain = /^[0-9A-Za-z:.-]+$/;
                  return JSON.stringify(result.gpus.filter(function (gpu) {
                    return plain.test(gpu.uuid) && plain.test(gpu.short);
                  }).map(function (gpu) {
                    return {'{#UUID}': gpu.uuid, '{#SHORT}': gpu.short};
                  }));
            - type: DISCARD_UNCHANGED_HEARTBEAT
              parameters: [1h]
          item_prototypes:
            - uuid: 499e80f2b3d94aefac9b8a0b72f6212a
              name: 'GPU {#SHORT}: State'
              type: DEPENDENT
              key: 'gpusonde.gpu.state[{#UUID}]'
              delay: '0'
              history: 7d
              trends: '0'
              value_type: TEXT
              description: 'The alerts of this card, with advice. Its triggers read this item.'
              preprocessing:
                - type: JAVASCRIPT
                  parameters:
                    - |
                      var result = JSON.parse(value);
                      var gpu = result.gpus.filter(function (each) { return each.uuid === '{#UUID}'; })[0];
                      // Only a whole look can tell that a card was replaced or forgotten.
                      if (!gpu) return result.ok === 1 && result.error === '' ? 'Removed' : null;
                      if (gpu.level === undefined) return null;  // Not known: keep the last state.
                      if (gpu.level === 0) return 'OK';
                      if (gpu.present === 0) return 'Lost: ' + gpu.alerts;
                      var level = gpu.level === 1 ? 'Warning' : 'Critical';
                      return level + (gpu.present === 1 ? ': ' : ', not seen: ') + gpu.alerts;
              master_item:
                key: 'check_gpusonde["--format","zabbix","-H","{HOST.CONN}","-l","{$GPUSONDE.USER}","-p","{$GPUSONDE.PORT}","-t","{$GPUSONDE.TIMEOUT}","--config","{$GPUSONDE.CONFIG}","--state-dir","{$GPUSONDE.STATE_DIR}"]'
              tags:
                - {tag: component, value: gpu}
                - {tag: gpu, value: '{#SHORT}'}
            - uuid: 3f8cabbd349f4c9ea0c0e52802e7a672
              name: 'GPU {#SHORT}: Alert level'
              type: DEPENDENT
              key: 'gpusonde.gpu.level[{#UUID}]'
              delay: '0'
              history: 7d
              valuemap: {name: 'gpusonde level'}
              preprocessing:
                - type: JSONPATH
                  parameters: ['$.gpus[?(@.uuid=="{#UUID}")].level.first()']
                  error_handler: DISCARD_VALUE
              master_item:
                key: 'check_gpusonde["--format","zabbix","-H","{HOST.CONN}","-l","{$GPUSONDE.USER}","-p","{$GPUSONDE.PORT}","-t","{$GPUSONDE.TIMEOUT}","--config","{$GPUSONDE.CONFIG}","--state-dir","{$GPUSONDE.STATE_DIR}"]'
              tags:
                - {tag: component, value: gpu}
                - {tag: gpu, value: '{#SHORT}'}
            - uuid: a887c673ab7d455ea7fb62f321b40369
              name: 'GPU {#SHORT}: Present'
              type: DEPENDENT
              key: 'gpusonde.gpu.present[{#UUID}]'
              delay: '0'
              history: 7d
              valuemap: {name: 'gpusonde yes or no'}
              preprocessing:
                - type: JSONPATH
                  parameters: ['$.gpus[?(@.uuid=="{#UUID}")].present.first()']
                  error_handler: DISCARD_VALUE
              master_item:
                key: 'check_gpusonde["--format","zabbix","-H","{HOST.CONN}","-l","{$GPUSONDE.USER}","-p","{$GPUSONDE.PORT}","-t","{$GPUSONDE.TIMEOUT}","--config","{$GPUSONDE.CONFIG}","--state-dir","{$GPUSONDE.STATE_DIR}"]'
              tags:
                - {tag: component, value: gpu}
                - {tag: gpu, value: '{#SHORT}'}
            - uuid: e2c7a91054b64116978af371e164b3c3
              name: 'GPU {#SHORT}: Index'
              type: DEPENDENT
              key: 'gpusonde.gpu.index[{#UUID}]'
              delay: '0'
              history: 7d
              preprocessing:
                - type: JSONPATH
                  parameters: ['$.gpus[?(@.uuid=="{#UUID}")].index.first()']
                  error_handler: DISCARD_VALUE
                - type: DISCARD_UNCHANGED_HEARTBEAT
                  parameters: [1h]
              master_item:
                key: 'check_gpusonde["--format","zabbix","-H","{HOST.CONN}","-l","{$GPUSONDE.USER}","-p","{$GPUSONDE.PORT}","-t","{$GPUSONDE.TIMEOUT}","--config","{$GPUSONDE.CONFIG}","--state-dir","{$GPUSONDE.STATE_DIR}"]'
              tags:
                - {tag: component, value: gpu}
                - {tag: gpu, value: '{#SHORT}'}
            - uuid: 8f59c38f33144d23bdb7a649e8bc77e5
              name: 'GPU {#SHORT}: Model'
              type: DEPENDENT
              key: 'gpusonde.gpu.model[{#UUID}]'
              delay: '0'
              history: 7d
              trends: '0'
              value_type: CHAR
              preprocessing:
                - type: JSONPATH
                  parameters: ['$.gpus[?(@.uuid=="{#UUID}")].model.first()']
                  error_handler: DISCARD_VALUE
                - type: DISCARD_UNCHANGED_HEARTBEAT
                  parameters: [1h]
              master_item:
                key: 'check_gpusonde["--format","zabbix","-H","{HOST.CONN}","-l","{$GPUSONDE.USER}","-p","{$GPUSONDE.PORT}","-t","{$GPUSONDE.TIMEOUT}","--config","{$GPUSONDE.CONFIG}","--state-dir","{$GPUSONDE.STATE_DIR}"]'
              tags:
                - {tag: component, value: gpu}
                - {tag: gpu, value: '{#SHORT}'}
            - uuid: 5ed26b04ce9f4695a680fc158afa047b
              name: 'GPU {#SHORT}: Utilization'
              type: DEPENDENT
              key: 'gpusonde.gpu.utilization[{#UUID}]'
              delay: '0'
              history: 7d
              value_type: FLOAT
              units: '%'
              preprocessing:
                - type: JSONPATH
                  parameters: ['$.gpus[?(@.uuid=="{#UUID}")].utilization.first()']
                  error_handler: DISCARD_VALUE
              master_item:
                key: 'check_gpusonde["--format","zabbix","-H","{HOST.CONN}","-l","{$GPUSONDE.USER}","-p","{$GPUSONDE.PORT}","-t","{$GPUSONDE.TIMEOUT}","--config","{$GPUSONDE.CONFIG}","--state-dir","{$GPUSONDE.STATE_DIR}"]'
              tags:
                - {tag: component, value: gpu}
                - {tag: gpu, value: '{#SHORT}'}
            - uuid: 5fe4788fd1ce4e4cba59c8476b01bbd1
              name: 'GPU {#SHORT}: Used memory'
              type: DEPENDENT
              key: 'gpusonde.gpu.memory_used[{#UUID}]'
              delay: '0'
              history: 7d
              units: 'B'
              preprocessing:
                - type: JSONPATH
                  parameters: ['$.gpus[?(@.uuid=="{#UUID}")].memory_used.first()']
                  error_handler: DISCARD_VALUE
              master_item:
                key: 'check_gpusonde["--format","zabbix","-H","{HOST.CONN}","-l","{$GPUSONDE.USER}","-p","{$GPUSONDE.PORT}","-t","{$GPUSONDE.TIMEOUT}","--config","{$GPUSONDE.CONFIG}","--state-dir","{$GPUSONDE.STATE_DIR}"]'
              tags:
                - {tag: component, value: gpu}
                - {tag: gpu, value: '{#SHORT}'}
            - uuid: 461b3a59ba50428bb9f3fb88adca03ea
              name: 'GPU {#SHORT}: Used memory, in %'
              type: DEPENDENT
              key: 'gpusonde.gpu.memory_used_percent[{#UUID}]'
              delay: '0'
              history: 7d
              value_type: FLOAT
              units: '%'
              preprocessing:
                - type: JSONPATH
                  parameters: ['$.gpus[?(@.uuid=="{#UUID}")].memory_used_percent.first()']
                  error_handler: DISCARD_VALUE
              master_item:
                key: 'check_gpusonde["--format","zabbix","-H","{HOST.CONN}","-l","{$GPUSONDE.USER}","-p","{$GPUSONDE.PORT}","-t","{$GPUSONDE.TIMEOUT}","--config","{$GPUSONDE.CONFIG}","--state-dir","{$GPUSONDE.STATE_DIR}"]'
              tags:
                - {tag: component, value: gpu}
                - {tag: gpu, value: '{#SHORT}'}
            - uuid: 058446ff20294cd6b69a3531c04008f7
              name: 'GPU {#SHORT}: Total memory'
              type: DEPENDENT
              key: 'gpusonde.gpu.memory_total[{#UUID}]'
              delay: '0'
              history: 7d
              units: 'B'
              preprocessing:
                - type: JSONPATH
                  parameters: ['$.gpus[?(@.uuid=="{#UUID}")].memory_total.first()']
                  error_handler: DISCARD_VALUE
              master_item:
                key: 'check_gpusonde["--format","zabbix","-H","{HOST.CONN}","-l","{$GPUSONDE.USER}","-p","{$GPUSONDE.PORT}","-t","{$GPUSONDE.TIMEOUT}","--config","{$GPUSONDE.CONFIG}","--state-dir","{$GPUSONDE.STATE_DIR}"]'
              tags:
                - {tag: component, value: gpu}
                - {tag: gpu, value: '{#SHORT}'}
            - uuid: abec2b2ebcdc42be9a8878f373a72d14
              name: 'GPU {#SHORT}: Temperature'
              type: DEPENDENT
              key: 'gpusonde.gpu.temperature[{#UUID}]'
              delay: '0'
              history: 7d
              value_type: FLOAT
              units: '°C'
              preprocessing:
                - type: JSONPATH
                  parameters: ['$.gpus[?(@.uuid=="{#UUID}")].temperature.first()']
                  error_handler: DISCARD_VALUE
              master_item:
                key: 'check_gpusonde["--format","zabbix","-H","{HOST.CONN}","-l","{$GPUSONDE.USER}","-p","{$GPUSONDE.PORT}","-t","{$GPUSONDE.TIMEOUT}","--config","{$GPUSONDE.CONFIG}","--state-dir","{$GPUSONDE.STATE_DIR}"]'
              tags:
                - {tag: component, value: gpu}
                - {tag: gpu, value: '{#SHORT}'}
            - uuid: 95019f6934554665b72efe03ca7c643c
              name: 'GPU {#SHORT}: Power draw'
              type: DEPENDENT
              key: 'gpusonde.gpu.power[{#UUID}]'
              delay: '0'
              history: 7d
              value_type: FLOAT
              units: 'W'
              preprocessing:
                - type: JSONPATH
                  parameters: ['$.gpus[?(@.uuid=="{#UUID}")].power.first()']
                  error_handler: DISCARD_VALUE
              master_item:
                key: 'check_gpusonde["--format","zabbix","-H","{HOST.CONN}","-l","{$GPUSONDE.USER}","-p","{$GPUSONDE.PORT}","-t","{$GPUSONDE.TIMEOUT}","--config","{$GPUSONDE.CONFIG}","--state-dir","{$GPUSONDE.STATE_DIR}"]'
              tags:
                - {tag: component, value: gpu}
                - {tag: gpu, value: '{#SHORT}'}
            - uuid: 53540a9bddb440c793797689cf0bc685
              name: 'GPU {#SHORT}: Hardware slowdown'
              type: DEPENDENT
              key: 'gpusonde.gpu.slowdown[{#UUID}]'
              delay: '0'
              history: 7d
              valuemap: {name: 'gpusonde yes or no'}
              preprocessing:
                - type: JSONPATH
                  parameters: ['$.gpus[?(@.uuid=="{#UUID}")].slowdown.first()']
                  error_handler: DISCARD_VALUE
                - type: STR_REPLACE
                  parameters: [not-active, '0']
                - type: STR_REPLACE
                  parameters: [active, '1']
              master_item:
                key: 'check_gpusonde["--format","zabbix","-H","{HOST.CONN}","-l","{$GPUSONDE.USER}","-p","{$GPUSONDE.PORT}","-t","{$GPUSONDE.TIMEOUT}","--config","{$GPUSONDE.CONFIG}","--state-dir","{$GPUSONDE.STATE_DIR}"]'
              tags:
                - {tag: component, value: gpu}
                - {tag: gpu, value: '{#SHORT}'}
            - uuid: dc53966bdcdf4c9ab539ec194b06576f
              name: 'GPU {#SHORT}: Uncorrected ECC errors'
              type: DEPENDENT
              key: 'gpusonde.gpu.ecc_errors[{#UUID}]'
              delay: '0'
              history: 7d
              description: 'Since the driver was loaded.'
              preprocessing:
                - type: JSONPATH
                  parameters: ['$.gpus[?(@.uuid=="{#UUID}")].ecc_errors.first()']
                  error_handler: DISCARD_VALUE
              master_item:
                key: 'check_gpusonde["--format","zabbix","-H","{HOST.CONN}","-l","{$GPUSONDE.USER}","-p","{$GPUSONDE.PORT}","-t","{$GPUSONDE.TIMEOUT}","--config","{$GPUSONDE.CONFIG}","--state-dir","{$GPUSONDE.STATE_DIR}"]'
              tags:
                - {tag: component, value: gpu}
                - {tag: gpu, value: '{#SHORT}'}
            - uuid: 81cbc5924425468dbd7abfea7dcdeb2f
              name: 'GPU {#SHORT}: Memory temperature'
              type: DEPENDENT
              key: 'gpusonde.gpu.memory_temperature[{#UUID}]'
              delay: '0'
              history: 7d
              value_type: FLOAT
              units: '°C'
              preprocessing:
                - type: JSONPATH
                  parameters: ['$.gpus[?(@.uuid=="{#UUID}")].memory_temperature.first()']
                  error_handler: DISCARD_VALUE
              master_item:
                key: 'check_gpusonde["--format","zabbix","-H","{HOST.CONN}","-l","{$GPUSONDE.USER}","-p","{$GPUSONDE.PORT}","-t","{$GPUSONDE.TIMEOUT}","--config","{$GPUSONDE.CONFIG}","--state-dir","{$GPUSONDE.STATE_DIR}"]'
              tags:
                - {tag: component, value: gpu}
                - {tag: gpu, value: '{#SHORT}'}
            - uuid: 671698bf62484b5580ee783ffe502897
              name: 'GPU {#SHORT}: Distance to slowdown'
              type: DEPENDENT
              key: 'gpusonde.gpu.thermal_margin[{#UUID}]'
              delay: '0'
              history: 7d
              value_type: FLOAT
              units: '°C'
              description: 'Lower is hotter.'
              preprocessing:
                - type: JSONPATH
                  parameters: ['$.gpus[?(@.uuid=="{#UUID}")].thermal_margin.first()']
                  error_handler: DISCARD_VALUE
              master_item:
                key: 'check_gpusonde["--format","zabbix","-H","{HOST.CONN}","-l","{$GPUSONDE.USER}","-p","{$GPUSONDE.PORT}","-t","{$GPUSONDE.TIMEOUT}","--config","{$GPUSONDE.CONFIG}","--state-dir","{$GPUSONDE.STATE_DIR}"]'
              tags:
                - {tag: component, value: gpu}
                - {tag: gpu, value: '{#SHORT}'}
            - uuid: e9b06c3c69d64c67bbd2c717302ddd3b
              name: 'GPU {#SHORT}: Fan speed'
              type: DEPENDENT
              key: 'gpusonde.gpu.fan[{#UUID}]'
              delay: '0'
              history: 7d
              value_type: FLOAT
              units: '%'
              preprocessing:
                - type: JSONPATH
                  parameters: ['$.gpus[?(@.uuid=="{#UUID}")].fan.first()']
                  error_handler: DISCARD_VALUE
              master_item:
                key: 'check_gpusonde["--format","zabbix","-H","{HOST.CONN}","-l","{$GPUSONDE.USER}","-p","{$GPUSONDE.PORT}","-t","{$GPUSONDE.TIMEOUT}","--config","{$GPUSONDE.CONFIG}","--state-dir","{$GPUSONDE.STATE_DIR}"]'
              tags:
                - {tag: component, value: gpu}
                - {tag: gpu, value: '{#SHORT}'}
            - uuid: 1ebc0444da8a4c5facd28a2150f18d38
              name: 'GPU {#SHORT}: PCIe generation'
              type: DEPENDENT
              key: 'gpusonde.gpu.pcie_generation[{#UUID}]'
              delay: '0'
              history: 7d
              description: 'Falls while the card is idle.'
              preprocessing:
                - type: JSONPATH
                  parameters: ['$.gpus[?(@.uuid=="{#UUID}")].pcie_generation.first()']
                  error_handler: DISCARD_VALUE
              master_item:
                key: 'check_gpusonde["--format","zabbix","-H","{HOST.CONN}","-l","{$GPUSONDE.USER}","-p","{$GPUSONDE.PORT}","-t","{$GPUSONDE.TIMEOUT}","--config","{$GPUSONDE.CONFIG}","--state-dir","{$GPUSONDE.STATE_DIR}"]'
              tags:
                - {tag: component, value: gpu}
                - {tag: gpu, value: '{#SHORT}'}
            - uuid: 9a09cc250b93407e81d49cb435f195db
              name: 'GPU {#SHORT}: PCIe lanes'
              type: DEPENDENT
              key: 'gpusonde.gpu.pcie_width[{#UUID}]'
              delay: '0'
              history: 7d
              preprocessing:
                - type: JSONPATH
                  parameters: ['$.gpus[?(@.uuid=="{#UUID}")].pcie_width.first()']
                  error_handler: DISCARD_VALUE
              master_item:
                key: 'check_gpusonde["--format","zabbix","-H","{HOST.CONN}","-l","{$GPUSONDE.USER}","-p","{$GPUSONDE.PORT}","-t","{$GPUSONDE.TIMEOUT}","--config","{$GPUSONDE.CONFIG}","--state-dir","{$GPUSONDE.STATE_DIR}"]'
              tags:
                - {tag: component, value: gpu}
                - {tag: gpu, value: '{#SHORT}'}
          trigger_prototypes:
            - uuid: c629ee93ba0e4ad3a7267cf3840553a1
              name: 'GPU {#SHORT} is lost'
              expression: 'find(/GPUs by gpusonde/gpusonde.gpu.state[{#UUID}],,"regexp","^Lost")=1'
              recovery_mode: RECOVERY_EXPRESSION
              recovery_expression: 'find(/GPUs by gpusonde/gpusonde.gpu.state[{#UUID}],,"regexp","^[A-Za-z]+, not seen")=0'
              event_name: '{ITEM.VALUE1}'
              opdata: '{{ITEM.LASTVALUE1}.regsub("(.*)", \1)}'
              priority: HIGH
              description: >-
                The card fell off the bus or is no longer listed. If it was removed on purpose,
                run "gpusonde forget".
              manual_close: 'YES'
              tags:
                - {tag: scope, value: availability}
            - uuid: d9b946d819ac441b81a75d03a382464e
              name: 'GPU {#SHORT} has a critical alert'
              expression: 'find(/GPUs by gpusonde/gpusonde.gpu.state[{#UUID}],,"regexp","^(Critical|Lost)")=1'
              event_name: '{ITEM.VALUE1}'
              opdata: '{{ITEM.LASTVALUE1}.regsub("(.*)", \1)}'
              priority: HIGH
              description: >-
                gpusonde has already counted the runs. Thresholds are set in its configuration
                file.
              manual_close: 'YES'
              dependencies:
                - name: 'GPU {#SHORT} is lost'
                  expression: 'find(/GPUs by gpusonde/gpusonde.gpu.state[{#UUID}],,"regexp","^Lost")=1'
                  recovery_expression: 'find(/GPUs by gpusonde/gpusonde.gpu.state[{#UUID}],,"regexp","^[A-Za-z]+, not seen")=0'
              tags:
                - {tag: scope, value: availability}
            - uuid: b053137e12b74a8dbb7ec2954d1447aa
              name: 'GPU {#SHORT} has a warning'
              expression: 'find(/GPUs by gpusonde/gpusonde.gpu.state[{#UUID}],,"regexp","^(Warning|Critical|Lost)")=1'
              event_name: '{ITEM.VALUE1}'
              opdata: '{{ITEM.LASTVALUE1}.regsub("(.*)", \1)}'
              priority: WARNING
              description: >-
                gpusonde has already counted the runs. Thresholds are set in its configuration
                file.
              manual_close: 'YES'
              dependencies:
                - name: 'GPU {#SHORT} has a critical alert'
                  expression: 'find(/GPUs by gpusonde/gpusonde.gpu.state[{#UUID}],,"regexp","^(Critical|Lost)")=1'
                - name: 'GPU {#SHORT} is lost'
                  expression: 'find(/GPUs by gpusonde/gpusonde.gpu.state[{#UUID}],,"regexp","^Lost")=1'
                  recovery_expression: 'find(/GPUs by gpusonde/gpusonde.gpu.state[{#UUID}],,"regexp","^[A-Za-z]+, not seen")=0'
              tags:
                - {tag: scope, value: performance}
          graph_prototypes:
            - uuid: b300736499e2498a9a8a8a68b6abdd15
              name: 'GPU {#SHORT}: Utilization'
              ymin_type_1: FIXED
              graph_items:
                - sortorder: '0'
                  color: '1A7C11'
                  item: {host: 'GPUs by gpusonde', key: 'gpusonde.gpu.utilization[{#UUID}]'}
                - sortorder: '1'
                  color: '2774A4'
                  item: {host: 'GPUs by gpusonde', key: 'gpusonde.gpu.memory_used_percent[{#UUID}]'}
            - uuid: 7172f2c520294c7c8de9870f6efab38d
              name: 'GPU {#SHORT}: Temperature'
              graph_items:
                - sortorder: '0'
                  color: '1A7C11'
                  item: {host: 'GPUs by gpusonde', key: 'gpusonde.gpu.temperature[{#UUID}]'}
                - sortorder: '1'
                  color: '2774A4'
                  item: {host: 'GPUs by gpusonde', key: 'gpusonde.gpu.memory_temperature[{#UUID}]'}
            - uuid: 3eae9bfa287347a0aa1c41ab5b48b0df
              name: 'GPU {#SHORT}: Memory'
              ymin_type_1: FIXED
              graph_items:
                - sortorder: '0'
                  color: '1A7C11'
                  item: {host: 'GPUs by gpusonde', key: 'gpusonde.gpu.memory_used[{#UUID}]'}
                - sortorder: '1'
                  color: '2774A4'
                  item: {host: 'GPUs by gpusonde', key: 'gpusonde.gpu.memory_total[{#UUID}]'}
            - uuid: cfe3d1d68ca5445093b67ee852a88ed8
              name: 'GPU {#SHORT}: Power'
              ymin_type_1: FIXED
              graph_items:
                - sortorder: '0'
                  color: '1A7C11'
                  item: {host: 'GPUs by gpusonde', key: 'gpusonde.gpu.power[{#UUID}]'}
      dashboards:
        - uuid: 9063fdbb542e4413898cd58a14224cf3
          name: GPUs
          auto_start: 'NO'
          pages:
            - name: Utilization
              widgets:
                - type: GRAPH_PROTOTYPE
                  width: '24'
                  height: '10'
                  fields:
                    - {type: INTEGER, name: columns, value: '4'}
                    - {type: INTEGER, name: rows, value: '2'}
                    - type: GRAPH_PROTOTYPE
                      name: graphid
                      value: {host: 'GPUs by gpusonde', name: 'GPU {#SHORT}: Utilization'}
            - name: Temperature
              widgets:
                - type: GRAPH_PROTOTYPE
                  width: '24'
                  height: '10'
                  fields:
                    - {type: INTEGER, name: columns, value: '4'}
                    - {type: INTEGER, name: rows, value: '2'}
                    - type: GRAPH_PROTOTYPE
                      name: graphid
                      value: {host: 'GPUs by gpusonde', name: 'GPU {#SHORT}: Temperature'}
            - name: Memory
              widgets:
                - type: GRAPH_PROTOTYPE
                  width: '24'
                  height: '10'
                  fields:
                    - {type: INTEGER, name: columns, value: '4'}
                    - {type: INTEGER, name: rows, value: '2'}
                    - type: GRAPH_PROTOTYPE
                      name: graphid
                      value: {host: 'GPUs by gpusonde', name: 'GPU {#SHORT}: Memory'}
            - name: Power
              widgets:
                - type: GRAPH_PROTOTYPE
                  width: '24'
                  height: '10'
                  fields:
                    - {type: INTEGER, name: columns, value: '4'}
                    - {type: INTEGER, name: rows, value: '2'}
                    - type: GRAPH_PROTOTYPE
                      name: graphid
                      value: {host: 'GPUs by gpusonde', name: 'GPU {#SHORT}: Power'}
      valuemaps:
        - uuid: 209c56b84bf44684936be23cde1c986a
          name: 'gpusonde level'
          mappings:
            - {value: '0', newvalue: 'OK'}
            - {value: '1', newvalue: 'Warning'}
            - {value: '2', newvalue: 'Critical'}
            - {value: '3', newvalue: 'Unknown'}
        - uuid: 9da30b73eb834c0cbf301da9893d41e6
          name: 'gpusonde yes or no'
          mappings:
            - {value: '0', newvalue: 'No'}
            - {value: '1', newvalue: 'Yes'}
  triggers:
    - uuid: 23b7c999145940d88f30b2e741d2e29f
      name: 'The GPU host has a critical alert'
      expression: 'find(/GPUs by gpusonde/gpusonde.host.state,,"regexp","^Critical")=1'
      event_name: '{ITEM.VALUE1}'
      opdata: '{{ITEM.LASTVALUE1}.regsub("(.*)", \1)}'
      priority: HIGH
      description: >-
        An alert about no one card, such as a driver that is down.
      tags:
        - {tag: scope, value: availability}
    - uuid: 7b6f7795c03a49f78c44c1e187a80b63
      name: 'The GPU host has a warning'
      expression: 'find(/GPUs by gpusonde/gpusonde.host.state,,"regexp","^(Warning|Critical)")=1'
      event_name: '{ITEM.VALUE1}'
      opdata: '{{ITEM.LASTVALUE1}.regsub("(.*)", \1)}'
      priority: WARNING
      description: >-
        An alert about no one card, such as an InfiniBand port that went down.
      dependencies:
        - name: 'The GPU host has a critical alert'
          expression: 'find(/GPUs by gpusonde/gpusonde.host.state,,"regexp","^Critical")=1'
      tags:
        - {tag: scope, value: performance}
    - uuid: 3e045c925bd4421992c87f087842797e
      name: 'gpusonde gives no data'
      expression: 'nodata(/GPUs by gpusonde/gpusonde.status,{$GPUSONDE.NODATA})=1'
      priority: AVERAGE
      description: >-
        The fault is on the Zabbix side: see the error or value of the item "gpusonde:
        Result". Check that check_gpusonde is in ExternalScripts, and that Zabbix waits
        longer than gpusonde does.
      tags:
        - {tag: scope, value: availability}
    - uuid: 759652b14ad34f63b650f11c6868041b
      name: 'GPUs cannot be checked'
      expression: 'count(/GPUs by gpusonde/gpusonde.unchecked,#3,"regexp",".")=3'
      event_name: 'GPUs cannot be checked: {ITEM.VALUE1}'
      opdata: '{{ITEM.LASTVALUE1}.regsub("(.*)", \1)}'
      priority: AVERAGE
      description: >-
        Three polls in a row left something unjudged, and no critical alert accounts for
        that. Problems that were open stay open.
      dependencies:
        - name: 'gpusonde gives no data'
          expression: 'nodata(/GPUs by gpusonde/gpusonde.status,{$GPUSONDE.NODATA})=1'
        - name: 'The GPU host has a critical alert'
          expression: 'find(/GPUs by gpusonde/gpusonde.host.state,,"regexp","^Critical")=1'
      tags:
        - {tag: scope, value: availability}
